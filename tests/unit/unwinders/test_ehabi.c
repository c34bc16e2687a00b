#include "unwinders/tables/ehabi.h"

#include "arch/arm/arm.h"
#include "unit.h"

static bool run(struct cw_bytes instructions, struct cw_rule *rule)
{
	*rule = (struct cw_rule){ 0 };
	return cw_ehabi_run(instructions, rule);
}

#define RUN(literal, rule) run((struct cw_bytes)CW_CODE(literal), rule)

static bool is(struct cw_location location, enum cw_location_kind kind, unsigned base, int offset)
{
	return location.kind == kind && location.base == base && location.offset == offset;
}

TEST(a_leaf_returns_to_the_link_register)
{
	struct cw_rule rule;

	REQUIRE(RUN("\xb0\xb0\xb0", &rule));
	CU_ASSERT(is(rule.cfa, CW_VALUE, CW_ARM_SP, 0));
	CU_ASSERT(is(rule.return_address, CW_VALUE, CW_ARM_LR, 0));
	CU_ASSERT_EQUAL(rule.same, CW_BITS(4, 11));
}

/* push {r0-r3}; push {r4-r6, lr}; vpush {d8-d9}; sub sp, #12 */
TEST(a_frame_with_variable_arguments)
{
	struct cw_rule rule;

	REQUIRE(RUN("\x02\xc9\x81\xaa\xb1\x0f", &rule));
	CU_ASSERT(is(rule.regs[4], CW_SAVED_AT, CW_ARM_SP, 28));
	CU_ASSERT(is(rule.regs[6], CW_SAVED_AT, CW_ARM_SP, 36));
	CU_ASSERT(is(rule.return_address, CW_SAVED_AT, CW_ARM_SP, 40));
	CU_ASSERT(is(rule.cfa, CW_VALUE, CW_ARM_SP, 60));
	CU_ASSERT_EQUAL(rule.same, CW_BITS(7, 11));
}

/* push {fp, lr}; add fp, sp, #4 */
TEST(a_frame_pointer)
{
	struct cw_rule rule;

	REQUIRE(RUN("\x9b\x40\x84\x80", &rule));
	CU_ASSERT(is(rule.regs[CW_ARM_FP], CW_SAVED_AT, CW_ARM_FP, -4));
	CU_ASSERT(is(rule.return_address, CW_SAVED_AT, CW_ARM_FP, 0));
	CU_ASSERT(is(rule.cfa, CW_VALUE, CW_ARM_FP, 4));
}

/* push {r4, lr}; sub sp, #70000 */
TEST(a_large_frame)
{
	struct cw_rule rule;

	REQUIRE(RUN("\xb2\xdb\x87\x01\xa8", &rule));
	CU_ASSERT(is(rule.cfa, CW_VALUE, CW_ARM_SP, 70008));
}

TEST(a_saved_stack_pointer_and_pc_take_precedence)
{
	struct cw_rule rule;

	REQUIRE(RUN("\x8e\x00", &rule));
	CU_ASSERT(is(rule.cfa, CW_SAVED_AT, CW_ARM_SP, 0));
	CU_ASSERT(is(rule.return_address, CW_SAVED_AT, CW_ARM_SP, 8));
}

TEST(refusals_and_malformed_instructions_give_no_rule)
{
	struct cw_rule rule;

	CU_ASSERT_FALSE(RUN("\x80\x00", &rule));
	CU_ASSERT_FALSE(RUN("\x84", &rule));
	CU_ASSERT_FALSE(RUN("\x9d", &rule));
	CU_ASSERT_FALSE(RUN("\xb1\x10", &rule));
	CU_ASSERT_FALSE(RUN("\xb2\xff\xff", &rule));
	CU_ASSERT_FALSE(RUN("\xff", &rule));
}
