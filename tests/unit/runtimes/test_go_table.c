/* One small program in each format of Go's table, laid out as Go's linker does. */
#include "unit.h"

#include "base/cursor.h"
#include "runtimes/go/table.h"

enum {
	BASE = 0x10000, /* of the image */
	TEXT = 0x400000,
	BIAS = 0x7000000,
	/* Offsets in the image, which starts with the table. */
	NAMES = 0x100,
	UNITS = 0x200,
	FILES = 0x220,
	PC_TABLES = 0x280,
	INDEX = 0x300,
	RECORDS = 0x340,
	TREE = 0x500,
	SECTIONS = 0x580,
	MODULE = 0x600,
	IMAGE_SIZE = 0x900,
	SECTION_GAP = 0x1000,
	QUANTUM = 4,
};

struct program {
	unsigned release;
	uint8_t word;
	bool big_endian;
	unsigned early_words, late_words; /* new in the module's record, before and after `text` */
	bool has_longer_record;           /* as a later release might have */
	bool has_two_sections;
	uint8_t bytes[IMAGE_SIZE];
	size_t at;
	struct cw_segment segment;
	struct cw_section section;
	struct cw_elf_file file;
};

static void put(struct program *p, size_t width, uint64_t value)
{
	cw_store(p->bytes + p->at, width, p->big_endian, value);
	p->at += width;
}

/* The old format counts every offset from the header, the later ones from each part. */
static uint32_t offset_in(const struct program *p, uint32_t part, uint32_t offset)
{
	return p->release < 16 ? part + offset : offset;
}

static void put_header(struct program *p)
{
	static const uint32_t parts[] = { NAMES, UNITS, FILES, PC_TABLES, INDEX };

	put(p, 4,
	    p->release >= 20   ? 0xfffffff1
	    : p->release >= 18 ? 0xfffffff0
	    : p->release >= 16 ? 0xfffffffa
			       : 0xfffffffb);
	put(p, 2, 0);
	put(p, 1, QUANTUM);
	put(p, 1, p->word);
	put(p, p->word, 1);
	if (p->release < 16)
		return;
	put(p, p->word, 2);
	if (p->release >= 18)
		put(p, p->word, 0); /* as in 1.26, only the module's record has the code's start */
	for (size_t i = 0; i < CW_COUNT(parts); i++)
		put(p, p->word, parts[i]);
	p->at = INDEX;
}

static void put_function(struct program *p)
{
	size_t entry_size = p->release >= 18 ? 4 : p->word;
	uint64_t entry = p->release >= 18 ? 0 : TEXT;
	uint32_t tree_slot = p->release < 16 ? 4 : 3;

	put(p, entry_size, entry);
	put(p, entry_size, offset_in(p, INDEX, RECORDS - INDEX));
	put(p, entry_size, entry + 64);
	put(p, 4, UNITS);

	p->at = RECORDS;
	put(p, entry_size, entry);
	put(p, 4, offset_in(p, NAMES, 1));
	p->at += p->has_longer_record ? 12 : 8;
	for (uint32_t table = 1; table <= 3; table++) /* sp, file, line */
		put(p, 4, offset_in(p, PC_TABLES, table * 16));
	put(p, 4, 3);
	p->at += p->release >= 20 ? 8 : p->release >= 16 ? 4 : 0;
	put(p, 1, 0);
	put(p, 1, p->release >= 17 ? 2 : 0);
	put(p, 1, 0);
	put(p, 1, tree_slot + 1);
	p->at += 8;
	put(p, 4, offset_in(p, PC_TABLES, 64));
	p->at += -p->at % entry_size + tree_slot * entry_size;
	put(p, entry_size, p->release >= 18 ? 0 : BASE + TREE);
}

static void put_tables(struct program *p)
{
	static const char names[] = "\0main.outer[go.shape.int]\0main.inner\0runtime.goPanicIndex";
	static const char files[] = "\0outer.go\0inner.go";
	/* Zigzag changes from -1, and lengths in instructions. The inlined call is at 32 to 48. */
	static const uint8_t pc_tables[][16] = {
		{ 0 },
		{ 2, 2, 48, 14 },        /* sp: 0, then 24 */
		{ 4, 8, 2, 4, 1, 4 },    /* file: 1, 2, 1 */
		{ 22, 8, 60, 4, 57, 4 }, /* line: 10, 40, 11 */
		{ 0, 8, 2, 4, 1, 4 },    /* inlined call: none, 0, none */
	};

	memcpy(p->bytes + NAMES, names, sizeof(names));
	memcpy(p->bytes + FILES, files, sizeof(files));
	memcpy(p->bytes + PC_TABLES, pc_tables, sizeof(pc_tables));
	p->at = UNITS + 4;
	put(p, 4, offset_in(p, FILES, 1));
	put(p, 4, offset_in(p, FILES, 10));
	p->at = TREE + (p->release >= 20 ? 4 : 12);
	put(p, 4, offset_in(p, NAMES, 26));
	put(p, 4, 28); /* where the call was */
}

static void put_module(struct program *p)
{
	p->at = MODULE;
	put(p, p->word, BASE);
	put(p, p->word, BASE + NAMES);
	p->at = MODULE + (size_t)(20 + p->early_words) * p->word;
	put(p, p->word, TEXT);
	put(p, p->word, TEXT + 64 + (p->has_two_sections ? SECTION_GAP : 0));
	put(p, p->word, TEXT);
	p->at += (size_t)((p->release >= 20 ? 16 : 14) + p->late_words) * p->word;
	put(p, p->word, BASE + TREE + 32); /* `rodata`, which leads to zeros */
	put(p, p->word, BASE + TREE);
	if (!p->has_two_sections)
		return;
	put(p, p->word, BASE + SECTIONS);
	put(p, p->word, 2);
	put(p, p->word, 2);
	p->at = SECTIONS;
	for (uint64_t i = 0; i < 2; i++) {
		put(p, p->word, i * 32);
		put(p, p->word, i * 32 + 32);
		put(p, p->word, TEXT + i * (32 + SECTION_GAP));
	}
}

static void lay_out(struct program *p)
{
	put_header(p);
	put_function(p);
	put_tables(p);
	put_module(p);
}

static struct cw_go_table *open_table(struct program *p, const uint8_t *bytes, size_t size)
{
	p->segment = (struct cw_segment){ PT_LOAD, PF_W, 0, BASE, size, size };
	p->section = (struct cw_section){ .name = ".gopclntab", .address = BASE };
	p->file = (struct cw_elf_file){ .image = { bytes, size },
					.word = p->word,
					.big_endian = p->big_endian,
					.segments = { &p->segment, 1 },
					.sections = { &p->section, 1 } };
	return cw_go_table_create(&p->file, BIAS);
}

static void assert_place(struct cw_source_frame place, const char *function, const char *file,
			 uint32_t line)
{
	REQUIRE(place.function && place.file);
	CU_ASSERT_STRING_EQUAL(place.function, function);
	CU_ASSERT_STRING_EQUAL(place.file, file);
	CU_ASSERT_EQUAL(place.line, line);
}

static void check_program(struct program *p)
{
	CW_SCOPED_ARENA(arena);
	struct cw_go_table *table = open_table(p, p->bytes, IMAGE_SIZE);
	REQUIRE(table);

	struct cw_source_frames places = cw_go_table_lookup(table, BIAS + TEXT + 32, &arena);
	REQUIRE(places.count == 2);
	assert_place(places.items[0], "main.inner", "inner.go", 40);
	assert_place(places.items[1], "main.outer[...]", "outer.go", 10);
	places = cw_go_table_lookup(table, BIAS + TEXT + 63, &arena);
	REQUIRE(places.count == 1);
	assert_place(places.items[0], "main.outer[...]", "outer.go", 11);
	CU_ASSERT_EQUAL(cw_go_table_lookup(table, BIAS + TEXT + 64, &arena).count, 0);
	CU_ASSERT_EQUAL(cw_go_table_lookup(table, BIAS + TEXT - 1, &arena).count, 0);

	const struct cw_go_frame *entering = cw_go_table_frame(table, BIAS + TEXT + 7);
	const struct cw_go_frame *inside = cw_go_table_frame(table, BIAS + TEXT + 8);
	REQUIRE(entering && inside);
	CU_ASSERT_EQUAL(entering->size, 0);
	CU_ASSERT_EQUAL(inside->size, 24);
	CU_ASSERT_EQUAL(inside->writes_sp, p->release >= 17);
	cw_go_table_close(table);
}

static const unsigned releases[] = { 13, 16, 18, 20 };

TEST(every_format_word_size_and_byte_order)
{
	for (size_t i = 0; i < CW_COUNT(releases) * 4; i++) {
		struct program p = { releases[i / 4], i & 1 ? 4 : 8, i & 2 };
		lay_out(&p);
		check_program(&p);
	}
}

/* Go 1.27 has three more words before `gofunc` than 1.20, under the same magic. */
TEST(fields_of_the_module_are_found_wherever_they_move)
{
	for (unsigned i = 0; i < 64; i++) {
		struct program p = { 20, i & 1 ? 4 : 8, .early_words = i >> 1 & 3,
				     .late_words = i >> 3 };
		lay_out(&p);
		check_program(&p);
	}
}

TEST(the_list_of_text_sections_is_found_wherever_it_moves)
{
	for (unsigned moved = 0; moved < 8; moved++) {
		CW_SCOPED_ARENA(arena);
		struct program p = { 20, 8, .late_words = moved, .has_two_sections = true };

		lay_out(&p);
		struct cw_go_table *table = open_table(&p, p.bytes, IMAGE_SIZE);
		REQUIRE(table);
		CU_ASSERT_EQUAL(cw_go_table_lookup(table, BIAS + TEXT + 32, &arena).count, 0);
		CU_ASSERT_EQUAL(
			cw_go_table_lookup(table, BIAS + TEXT + SECTION_GAP + 32, &arena).count, 2);
		cw_go_table_close(table);

		p.bytes[SECTIONS + 8] = 0; /* without the list, no address is certain */
		CU_ASSERT_PTR_NULL(open_table(&p, p.bytes, IMAGE_SIZE));
	}
}

TEST(an_unknown_record_of_functions_is_refused)
{
	struct program p = { 20, 8, .has_longer_record = true };

	lay_out(&p);
	CU_ASSERT_PTR_NULL(open_table(&p, p.bytes, IMAGE_SIZE));
}

TEST(a_looping_tree_loses_the_line_but_not_the_function)
{
	CW_SCOPED_ARENA(arena);
	struct program p = { 20, 8 };

	lay_out(&p);
	p.bytes[TREE + 8] = 36; /* the call lies in the callee */
	struct cw_go_table *table = open_table(&p, p.bytes, IMAGE_SIZE);
	REQUIRE(table);

	struct cw_source_frames places = cw_go_table_lookup(table, BIAS + TEXT + 32, &arena);
	REQUIRE(places.count == 1);
	CU_ASSERT_STRING_EQUAL(places.items[0].symbol, "main.outer[go.shape.int]");
	CU_ASSERT(!places.items[0].file && !places.items[0].line);
	cw_go_table_close(table);
}

/* The copy has just that size, so that a sanitizer sees any read beyond it. */
static size_t places_in_copy(struct program *p, size_t size, size_t spoiled)
{
	CW_SCOPED_ARENA(arena);
	uint8_t *copy = malloc(size);
	size_t count = 0;

	REQUIRE(copy);
	memcpy(copy, p->bytes, size);
	if (spoiled < size)
		copy[spoiled] ^= 0xff;

	struct cw_go_table *table = open_table(p, copy, size);
	if (table) {
		count = cw_go_table_lookup(table, BIAS + TEXT + 32, &arena).count;
		cw_go_table_frame(table, BIAS + TEXT + 32);
	}
	cw_go_table_close(table);
	free(copy);
	return count;
}

TEST(cut_or_spoiled_tables_give_no_more_than_whole_ones)
{
	for (size_t i = 0; i < CW_COUNT(releases); i++) {
		struct program p = { releases[i], 8 };
		lay_out(&p);
		for (size_t at = 1; at < IMAGE_SIZE; at++) {
			CU_ASSERT(places_in_copy(&p, at, at) <= (at > RECORDS ? 2 : 0));
			CU_ASSERT(places_in_copy(&p, IMAGE_SIZE, at) <= 2);
		}
	}
}
