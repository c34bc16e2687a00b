/* A unit written out byte by byte, with forms and mistakes that compilers here do not produce. */
#include "symbols/dwarf/lines.h"
#include "symbols/dwarf/names.h"
#include "symbols/dwarf/scopes.h"

#include "unit.h"

#include <dwarf.h>

/* Big-endian, with addresses of 4 bytes. */
#define U16(n) (uint8_t)((n) >> 8), (uint8_t)(n)
#define U32(n) U16((n) >> 16), U16(n)

// clang-format off
static const uint8_t abbreviations[] = {
	/* The codes are neither dense nor in order. */
	9, DW_TAG_compile_unit, 1, DW_AT_stmt_list, DW_FORM_data4, DW_AT_comp_dir, DW_FORM_string, 0, 0,
	2, DW_TAG_namespace, 1, DW_AT_name, DW_FORM_string, 0, 0,
	3, DW_TAG_subprogram, 0, DW_AT_name, DW_FORM_indirect, DW_AT_location, DW_FORM_block2, 0, 0,
	7, DW_TAG_subprogram, 1, DW_AT_abstract_origin, DW_FORM_ref1,
		DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_addr, 0, 0,
	5, DW_TAG_inlined_subroutine, 0, DW_AT_abstract_origin, DW_FORM_ref_udata,
		DW_AT_ranges, DW_FORM_data4, DW_AT_call_file, DW_FORM_implicit_const, 2,
		DW_AT_call_line, DW_FORM_udata, 0, 0,
	0,
};

enum { HELPER = 22, FUNCTION = 30, DISCARDED = 49 };

static const uint8_t info[] = {
	U32(64), U16(3), U32(0), 4,
	9, U32(0), '/', 'b', 0,
	2, 'n', 0,
	/* HELPER */ 3, DW_FORM_string, 'h', 0, U16(1), DW_OP_nop,
	0,
	/* FUNCTION: its origin is itself. */ 7, FUNCTION, U32(0x1000), U32(0x1040),
	5, HELPER, U32(0), 0x80, 0x01,
	0,
	/* DISCARDED: its child seems to lie in real code. */ 7, HELPER, U32(0), U32(0x2000),
	5, HELPER, U32(0), 7,
	0,
	0,
};

static const uint8_t ranges[] = {
	U32(0xffffffff), U32(0x1000), U32(0x10), U32(0x14), U32(0x20), U32(0x28), U32(0), U32(0),
};

#define SET_ADDRESS(address) 0, 5, DW_LNE_set_address, U32(address)
#define END_SEQUENCE 0, 1, DW_LNE_end_sequence

static const uint8_t lines[] = {
	U32(87), U16(2), U32(26),
	4 /* bytes in an instruction */, 1, (uint8_t)-1, 4, 11 /* the first special opcode */,
	0, 1, 1, 1, 1, 0, 0, 0, 1, 2 /* operands of an unknown opcode */,
	's', 0, 0,
	'a', '.', 'c', 0, 1, 0, 0, 0,
	/* Discarded, and long enough to cover the real code. */
	SET_ADDRESS(0), DW_LNS_copy, DW_LNS_fixed_advance_pc, U16(0x1010), 13,
	DW_LNS_fixed_advance_pc, U16(0x100), END_SEQUENCE,
	0, 8, DW_LNE_define_file, '/', 'i', 'h', 0, 0, 0, 0,
	SET_ADDRESS(0x1000), DW_LNS_advance_line, 9, DW_LNS_copy,
	10, 0x81, 0x01, 5,
	/* Four instructions on, and two rows for that address. */
	11 + 4 * 4 + 2, DW_LNS_set_file, 2, 11 + 3,
	DW_LNS_advance_pc, 12, END_SEQUENCE,
	0, 2, 0x80, 0,
};
// clang-format on

struct fixture {
	struct cw_dwarf_file file;
	struct cw_dwarf_reader reader;
	struct cw_dwarf_unit *unit;
	struct cw_built_table table;
};

#define BYTES(array) ((struct cw_bytes){ array, sizeof(array) })

static bool read_fixture(struct fixture *fixture, struct cw_bytes unit, struct cw_bytes program)
{
	struct cw_debug_section *sections = fixture->file.sections;

	*fixture = (struct fixture){ .file = { .big_endian = true, .code = { 0x1000, 0x3000 } } };
	cw_debug_section_borrow(&sections[CW_DEBUG_INFO], unit);
	cw_debug_section_borrow(&sections[CW_DEBUG_LINE], program);
	cw_debug_section_borrow(&sections[CW_DEBUG_ABBREV], BYTES(abbreviations));
	cw_debug_section_borrow(&sections[CW_DEBUG_RANGES], BYTES(ranges));
	fixture->reader.file = &fixture->file;
	fixture->unit = cw_dwarf_unit_at(&fixture->reader, 0);
	return fixture->unit && cw_dwarf_read_scopes(fixture->unit, &fixture->table) &&
	       cw_dwarf_read_lines(fixture->unit, &fixture->table);
}

static void release(struct fixture *fixture)
{
	cw_built_table_deinit(&fixture->table);
	cw_dwarf_reader_deinit(&fixture->reader);
}

TEST(scopes_and_their_names)
{
	static const struct cw_span spans[] = { { 0x1000, 0 }, { 0x1010, 1 }, { 0x1014, 0 },
						{ 0x1020, 1 }, { 0x1028, 0 }, { 0x1040, CW_NONE } };
	struct fixture fixture;

	REQUIRE(read_fixture(&fixture, BYTES(info), BYTES(lines)));
	CU_ASSERT_FALSE(fixture.table.damaged);
	REQUIRE(fixture.table.spans.count == CW_COUNT(spans) && fixture.table.scopes.count == 2);
	CU_ASSERT(memcmp(fixture.table.spans.items, spans, sizeof(spans)) == 0);

	const struct cw_scope *inlined = &fixture.table.scopes.items[1];
	CU_ASSERT_EQUAL(inlined->parent, 0);
	CU_ASSERT_EQUAL(inlined->call_line, 128);
	CU_ASSERT_STRING_EQUAL(fixture.table.paths.items + inlined->call_file, "/ih");
	CU_ASSERT_STRING_EQUAL(cw_dwarf_name(fixture.unit, inlined->name).function, "n::h");

	struct cw_debug_name circular = cw_dwarf_name(fixture.unit, FUNCTION);
	CU_ASSERT(!circular.function && !circular.symbol && circular.entry == 0x1000);
	CU_ASSERT_EQUAL(cw_dwarf_name(fixture.unit, DISCARDED).entry, 0);
	CU_ASSERT_PTR_NULL(cw_dwarf_name(fixture.unit, sizeof(info)).symbol);
	CU_ASSERT_PTR_NULL(cw_dwarf_name(fixture.unit, CW_REFERENCE_IN_ALT | HELPER).symbol);
	release(&fixture);
}

TEST(rows_of_real_code_only)
{
	struct fixture fixture;

	REQUIRE(read_fixture(&fixture, BYTES(info), BYTES(lines)));
	REQUIRE(fixture.table.rows.count == 3);

	const struct cw_line_row *rows = fixture.table.rows.items;
	CU_ASSERT(rows[0].address == 0x1000 && rows[0].line == 10);
	CU_ASSERT_STRING_EQUAL(fixture.table.paths.items + rows[0].file, "/b/s/a.c");
	CU_ASSERT(rows[1].address == 0x1010 && rows[1].line == 13);
	CU_ASSERT_STRING_EQUAL(fixture.table.paths.items + rows[1].file, "/ih");
	CU_ASSERT(rows[2].address == 0x1040 && rows[2].file == CW_NONE);
	release(&fixture);
}

/* Whether it was read, and without complaint. The sanitizers judge the rest. */
static bool reads_cleanly(struct cw_bytes unit, struct cw_bytes program)
{
	struct fixture fixture;
	bool clean = read_fixture(&fixture, unit, program) && !fixture.table.damaged;

	CW_EACH (scope, fixture.table.scopes)
		cw_dwarf_name(fixture.unit, scope->name);
	release(&fixture);
	return clean;
}

TEST(every_cut_is_noticed)
{
	for (size_t size = 0; size < sizeof(info); size++)
		CU_ASSERT_FALSE(reads_cleanly((struct cw_bytes){ info, size }, BYTES(lines)));
	for (size_t size = 0; size < sizeof(lines); size++)
		CU_ASSERT_FALSE(reads_cleanly(BYTES(info), (struct cw_bytes){ lines, size }));
}

TEST(every_value_of_every_byte_is_survived)
{
	uint8_t unit[sizeof(info)], program[sizeof(lines)];
	size_t noticed = 0;

	for (size_t at = 0; at < sizeof(unit) + sizeof(program); at++) {
		for (unsigned value = 0; value < 256; value++) {
			memcpy(unit, info, sizeof(unit));
			memcpy(program, lines, sizeof(program));
			*(at < sizeof(unit) ? &unit[at] : &program[at - sizeof(unit)]) =
				(uint8_t)value;
			noticed += !reads_cleanly(BYTES(unit), BYTES(program));
		}
	}
	/* At the least, nearly every value of the two lengths' and versions' bytes is wrong. */
	CU_ASSERT(noticed > 2000);
}
