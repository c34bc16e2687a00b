#include "unit.h"

#include "arch/x86/x86.h"
#include "base/text_scan.h"
#include "symbols/breakpad/prototype.h"
#include "unwinders/tables/breakpad_cfi.h"

#include <elf.h>

enum {
	BASE = 0x50000
};

static const char sample[] =
	"MODULE Linux x86_64 00112233445566778899AABBCCDDEEFF0 app\r\n"
	"FILE 7 /src/my table.cc\r\n"
	"FILE 2 /src/row.h\r\n"
	"INLINE_ORIGIN 0 Row::cell(int) const\r\n"
	"INLINE_ORIGIN 1 check\r\n"
	"FUNC m 2000 10 0 <name omitted>\r\n"
	"FUNC 1000 40 0 Table::store(Row const&)\r\n"
	"INLINE 0 12 7 0 1010 8 1020 10\r\n"
	"\r\n"
	"INLINE 1 31 2 1 1024 4\r\n"
	"1000 10 11 7\r\n"
	"  1024 4 99 2  \r\n"
	"1028 8 32 2\r\n"
	"PUBLIC f00 0 before\r\n"
	"PUBLIC 3000 0 _Z8exportedv\r\n"
	"FUNC nonsense\r\n"
	"STACK CFI INIT 1000 40 .cfa: $rsp 8 + .ra: .cfa -8 + ^\r\n"
	"STACK CFI 1001 .cfa: $rsp 16 + $rbp: .cfa 16 - ^ $xmm6: .cfa -32 + ^\r\n"
	"STACK CFI 1004 .cfa: $rbp 16 + $rbx: $rax $rcx *\r\n"
	"STACK CFI INIT 3000 20 .cfa: $rsp 8 + .ra: .undef\r\n"
	"STACK CFI INIT 3040 20 .cfa: $rsp $rax + .ra: .cfa -8 + ^";

static struct cw_breakpad *parse(const char *text)
{
	struct cw_breakpad *file = cw_breakpad_parse(cw_bytes_of(text), BASE);

	REQUIRE(file);
	return file;
}

/* "function file:line", innermost first. */
static void assert_places(const char *text, uint64_t offset, const char *expected)
{
	CW_SCOPED_ARENA(arena);
	struct cw_breakpad *file = parse(text);
	struct cw_source_frames places = cw_breakpad_lookup(file, BASE + offset, &arena);
	const char *found = "";

	CW_EACH (place, places)
		found = cw_arena_printf(&arena, "%s%s %s:%u;", found,
					place->function ? place->function : "?",
					place->file ? place->file : "?", place->line);
	CU_ASSERT_STRING_EQUAL(found, expected);
	cw_breakpad_close(file);
}

TEST(functions_lines_and_inlined_calls)
{
	assert_places(sample, 0x100f, "Table::store /src/my table.cc:11;");
	assert_places(sample, 0x1024,
		      "check /src/row.h:99;Row::cell /src/row.h:31;"
		      "Table::store /src/my table.cc:12;");
	assert_places(sample, 0x1028, "Row::cell /src/row.h:32;Table::store /src/my table.cc:12;");
	assert_places(sample, 0x103f, "Table::store ?:0;");
	assert_places(sample, 0x2000, "? ?:0;");
}

TEST(the_first_version_of_inline_records)
{
	assert_places("FILE 0 a.c\nINLINE_ORIGIN 4 0 inner()\nFUNC 10 8 0 outer()\n"
		      "INLINE 0 5 4 10 8\n10 8 2 0\n",
		      0x10, "inner a.c:2;outer ?:0;");
}

TEST(a_public_symbol_ends_where_other_records_show_another_function)
{
	assert_places(sample, 0xeff, "");
	assert_places(sample, 0xfff, "before ?:0;");
	assert_places(sample, 0x1040, "");
	assert_places(sample, 0x301f, "exported ?:0;");
	assert_places(sample, 0x3020, "");
	assert_places(sample, 0x3044, "");
}

static bool rule_at(const char *text, const struct cw_arch *arch, uint64_t offset,
		    struct cw_rule *rule)
{
	struct cw_breakpad *file = parse(text);
	bool found = cw_breakpad_cfi_at(file, arch, BASE + offset, rule);

	cw_breakpad_close(file);
	return found;
}

static bool is_at(struct cw_location location, unsigned kind, unsigned base, int64_t offset)
{
	return location.kind == kind && location.base == base && location.offset == offset;
}

TEST(stack_rules_accumulate)
{
	const struct cw_arch *arch = cw_arch_for_elf(EM_X86_64, 8, 0);
	struct cw_rule rule;

	REQUIRE(rule_at(sample, arch, 0x1000, &rule));
	CU_ASSERT(is_at(rule.cfa, CW_VALUE, CW_X86_SP, 8));
	CU_ASSERT_EQUAL(rule.same, arch->callee_saved);

	REQUIRE(rule_at(sample, arch, 0x103f, &rule));
	CU_ASSERT(is_at(rule.cfa, CW_VALUE, CW_X86_BP, 16));
	CU_ASSERT(is_at(rule.return_address, CW_SAVED_AT, CW_CFA, -8));
	CU_ASSERT(is_at(rule.regs[CW_X86_BP], CW_SAVED_AT, CW_CFA, -16));
	CU_ASSERT(!(rule.same & CW_BIT(CW_X86_BX)) && rule.regs[CW_X86_BX].kind == CW_UNDEFINED);

	CU_ASSERT(rule_at(sample, arch, 0x3000, &rule) && rule.is_outermost);
	CU_ASSERT_FALSE(rule_at(sample, arch, 0x1040, &rule));
	CU_ASSERT_FALSE(rule_at(sample, arch, 0x3040, &rule));
}

TEST(stack_rules_with_a_link_register)
{
	static const char text[] =
		"STACK CFI INIT 0 20 .cfa: sp 0 + .ra: x30\n"
		"STACK CFI 4 .cfa: x29 32 + .ra: .cfa -24 + ^ x29: .cfa -32 + ^\n"
		"STACK CFI INIT 20 20 .cfa: sp 0 +\n";
	const struct cw_arch *arch = cw_arch_for_elf(EM_AARCH64, 8, 0);
	struct cw_rule rule;

	REQUIRE(arch && rule_at(text, arch, 0, &rule));
	CU_ASSERT(is_at(rule.return_address, CW_VALUE, arch->link, 0));
	REQUIRE(rule_at(text, arch, 4, &rule));
	CU_ASSERT(is_at(rule.cfa, CW_VALUE, arch->fp, 32));
	CU_ASSERT(is_at(rule.regs[arch->fp], CW_SAVED_AT, CW_CFA, -32));
	REQUIRE(rule_at(text, arch, 0x20, &rule));
	CU_ASSERT(is_at(rule.return_address, CW_VALUE, arch->link, 0));
}

TEST(a_file_cut_anywhere_gives_no_extra_frames)
{
	for (size_t size = 1; size < sizeof(sample); size++) {
		CW_SCOPED_ARENA(arena);
		uint8_t *copy = malloc(size);
		struct cw_rule rule;

		REQUIRE(copy);
		memcpy(copy, sample, size);
		struct cw_breakpad *file = cw_breakpad_parse((struct cw_bytes){ copy, size }, BASE);
		REQUIRE(file);
		CU_ASSERT(cw_breakpad_lookup(file, BASE + 0x1028, &arena).count <= 2);
		if (cw_breakpad_cfi_at(file, cw_arch_for_elf(EM_X86_64, 8, 0), BASE + 0x1004,
				       &rule))
			CU_ASSERT(rule.cfa.kind == CW_VALUE);
		cw_breakpad_close(file);
		free(copy);
	}
}

TEST(names_lose_their_parameters_and_return_types)
{
	static const char *const cases[][2] = {
		{ "main", "main" },
		{ "a::b(int, void (*)(char)) const [clone .isra.6] [clone .part.1]", "a::b" },
		{ "(anonymous namespace)::run()", "(anonymous namespace)::run" },
		{ "(anonymous namespace)::run", "(anonymous namespace)::run" },
		{ "unsigned int std::max<unsigned int>(unsigned int)", "std::max<unsigned int>" },
		{ "Less::operator()(int) const &", "Less::operator()" },
		{ "Less::operator()", "Less::operator()" },
		{ "bool operator< <Key>(Key, Key)", "operator< <Key>" },
		{ "operator new(unsigned long)", "operator new" },
		{ "Ptr::operator->() const", "Ptr::operator->" },
		{ "T::f() const::{lambda(int)#1}::operator()(int) const",
		  "T::f() const::{lambda(int)#1}::operator()" },
		{ "<alloc::Vec<T> as Drop>::drop", "<alloc::Vec<T> as Drop>::drop" },
		{ "main.(*Server).Run", "main.(*Server).Run" },
		{ "broken)", "broken)" },
	};

	for (size_t i = 0; i < CW_COUNT(cases); i++)
		CU_ASSERT(
			cw_bytes_are(cw_name_in_prototype(cw_bytes_of(cases[i][0])), cases[i][1]));
}
