/*
 * ARM's .ARM.exidx and .ARM.extab. They describe a function's body only, so they are exact at a
 * call, but not in a prologue or an epilogue.
 */
#include "unwinders/tables/ehabi.h"

#include "arch/arm/arm.h"
#include "base/cursor.h"

#include <elf.h>

enum {
	ENTRY_SIZE = 8,
	CANNOT_UNWIND = 1,
	FINISH = 0xb0,
	MAX_INSTRUCTIONS = 3 + 255 * 4,
};

#define IS_COMPACT CW_BIT(31)

/* The ABI's virtual stack pointer is the rule's CFA: what has been popped lies below it. */
static void advance(struct cw_rule *rule, int64_t bytes)
{
	if (rule->cfa.kind == CW_SAVED_AT)
		rule->cfa.addend = (int32_t)(rule->cfa.addend + bytes);
	else
		rule->cfa.offset += bytes;
}

static bool pop(struct cw_rule *rule, unsigned registers)
{
	if (!registers || rule->cfa.kind != CW_VALUE)
		return false;
	for (unsigned reg = 0; reg <= CW_ARM_PC; reg++) {
		if (!(registers & CW_BIT(reg)))
			continue;
		struct cw_location slot = rule->cfa;
		slot.kind = CW_SAVED_AT;
		cw_rule_set(rule, reg, slot);
		advance(rule, 4);
	}
	if (registers & CW_BIT(CW_ARM_SP))
		rule->cfa = rule->regs[CW_ARM_SP];
	return true;
}

static struct cw_location location_of(const struct cw_rule *rule, unsigned reg)
{
	if (rule->described & CW_BIT(reg))
		return rule->regs[reg];
	return (struct cw_location){ .kind = CW_VALUE, .base = (uint8_t)reg };
}

/* Floating-point and iWMMXt registers are not tracked, but take room. -1 for anything else. */
static int coprocessor_bytes(unsigned code, struct cw_cursor *cursor)
{
	int in_code = (int)(code & 7) * 8 + 8;

	if (code == 0xb3 || code == 0xc6 || code == 0xc8 || code == 0xc9)
		return (int)(cw_take(cursor, 1) & 15) * 8 + (code == 0xb3 ? 12 : 8);
	if (code == 0xc7)
		return __builtin_popcount(cw_take(cursor, 1) & 15) * 4;
	if (code >> 3 == 0xb8 >> 3)
		return in_code + 4;
	return code >> 3 == 0xc0 >> 3 || code >> 3 == 0xd0 >> 3 ? in_code : -1;
}

static bool run_one(unsigned code, struct cw_cursor *cursor, struct cw_rule *rule)
{
	unsigned low = code & 15;

	if (code < 0x80) {
		advance(rule, (int64_t)((code & 0x3f) + 1) * (code & 0x40 ? -4 : 4));
		return true;
	}
	if (code < 0x90)
		return pop(rule, (low << 8 | (unsigned)cw_take(cursor, 1)) << 4);
	if (code < 0xa0) {
		rule->cfa = location_of(rule, low);
		return low != CW_ARM_SP && low != CW_ARM_PC;
	}
	if (code < 0xb0)
		return pop(rule, CW_BITS(4, 4 + (code & 7)) | (code & 8 ? CW_BIT(CW_ARM_LR) : 0));
	if (code == 0xb1) {
		unsigned registers = (unsigned)cw_take(cursor, 1);
		return registers < 16 && pop(rule, registers);
	}
	if (code == 0xb2) {
		uint64_t words = cw_take_uleb(cursor);
		advance(rule, 0x204 + (int64_t)(words & CW_BITS(0, 28)) * 4);
		return words < CW_BIT(29) && rule->cfa.kind == CW_VALUE;
	}
	int bytes = coprocessor_bytes(code, cursor);
	advance(rule, bytes);
	return bytes >= 0;
}

bool cw_ehabi_run(struct cw_bytes instructions, struct cw_rule *rule)
{
	struct cw_cursor cursor = cw_cursor_over(instructions, false);

	rule->cfa = location_of(rule, CW_ARM_SP);
	rule->same = cw_arch_arm.callee_saved;
	while (cw_cursor_left(&cursor)) {
		unsigned code = (unsigned)cw_take(&cursor, 1);
		if (code == FINISH)
			break;
		if (!run_one(code, &cursor, rule))
			return false;
	}
	bool pops_pc = rule->described & CW_BIT(CW_ARM_PC);
	rule->return_address = location_of(rule, pops_pc ? CW_ARM_PC : CW_ARM_LR);
	rule->described &= ~(CW_BIT(CW_ARM_SP) | CW_BIT(CW_ARM_PC));
	return !cursor.failed;
}

/* The tables point at things by 31-bit offsets from the word itself. */
static uint32_t target_of(uint64_t address, uint64_t word)
{
	return (uint32_t)(address + (uint64_t)cw_sign_extend(word, 31));
}

static struct cw_cursor words_at(const struct cw_elf_file *file, uint64_t address)
{
	return cw_cursor_over(cw_elf_bytes_at(file, address), file->big_endian);
}

/* The address of the second word of the last entry that starts at or before `address`, or 0. */
static uint64_t find_entry(const struct cw_elf_file *file, uint64_t address)
{
	const struct cw_segment *index = cw_elf_segment(file, PT_ARM_EXIDX);

	if (!index)
		return 0;
	struct cw_cursor cursor = words_at(file, index->address);
	uint64_t low = 0, high = CW_MIN(index->memory_size, cursor.size) / ENTRY_SIZE;
	while (low < high) {
		uint64_t middle = (low + high) / 2, offset = middle * ENTRY_SIZE;
		uint32_t start = target_of(index->address + offset, cw_take_at(&cursor, offset, 4));
		if ((start & ~1u) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? index->address + low * ENTRY_SIZE - 4 : 0;
}

/* Copies the instructions out of an entry's words, and returns their number; 0 on failure. */
static size_t gather(struct cw_cursor *words, uint8_t instructions[MAX_INSTRUCTIONS])
{
	uint64_t word = cw_take(words, 4);
	size_t size = 3, more = 0;

	if (!(word & IS_COMPACT)) {
		/* A personality routine's address. Those of gcc and LLVM all go on in this way. */
		word = cw_take(words, 4);
		more = word >> 24;
	} else if (word >> 24 == 0x81 || word >> 24 == 0x82) {
		size = 2;
		more = word >> 16 & 0xff;
	} else if (word >> 24 != 0x80) {
		return 0;
	}
	cw_store(instructions, size, true, word);
	for (; more; more--, size += 4)
		cw_store(instructions + size, 4, true, cw_take(words, 4));
	return words->failed ? 0 : size;
}

bool cw_ehabi_rule(struct cw_unwinder *unwinder, struct cw_module *module, uint64_t address,
		   struct cw_rule *rule)
{
	if (unwinder->arch != &cw_arch_arm)
		return false;
	const struct cw_elf_file *file = cw_module_file(unwinder->space, module);
	uint64_t entry = file ? find_entry(file, (uint32_t)(address - module->bias)) : 0;
	if (!entry)
		return false;

	/* Linkers say "cannot unwind" of all code without tables: it marks no outermost frame. */
	struct cw_cursor words = words_at(file, entry);
	uint64_t word = cw_take(&words, 4);
	if (word == CANNOT_UNWIND)
		return false;
	words = words_at(file, word & IS_COMPACT ? entry : target_of(entry, word));

	uint8_t instructions[MAX_INSTRUCTIONS];
	size_t size = gather(&words, instructions);
	if (!size || !cw_ehabi_run((struct cw_bytes){ instructions, size }, rule))
		return false;
	words = words_at(file, entry - 4);
	rule->function = cw_plain_pc(unwinder->arch,
				     target_of(entry - 4, cw_take(&words, 4)) + module->bias);
	return true;
}
