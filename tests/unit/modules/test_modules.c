/* Modules on synthetic bytes, mostly of a 32-bit big-endian machine that has no table. */
#include "unit.h"

#include "base/cursor.h"
#include "dump/copied_memory.h"
#include "modules/space.h"

#include <stdio.h>
#include <unistd.h>

/* The one layout of every test file: a page of headers, one of code and one of data. */
enum {
	PAGE = 0x1000,
	NOTE_AT = 0x200,
	NAMES_AT = 0x300,
	SECTIONS_AT = 0x400,
	CODE_AT = PAGE,
	DATA_AT = 2 * PAGE,
	FILE_SIZE = 3 * PAGE,
	ID_SIZE = 20,
	FIXED_ADDRESS = 0x400000,
	LIBRARY_AT = 0x700000,
};

struct shape {
	uint8_t word;
	bool big_endian;
	uint64_t address; /* 0: position-independent */
	uint8_t id;       /* each byte of the build id */
	bool hollow;      /* a debug file */
};

struct writer {
	struct shape shape;
	uint8_t *at;
};

static void put(struct writer *writer, size_t width, uint64_t value)
{
	for (size_t i = 0; i < width; i++)
		*writer->at++ =
			(uint8_t)(value >> 8 * (writer->shape.big_endian ? width - 1 - i : i));
}

static void put_segment(struct writer *writer, uint32_t type, uint32_t flags, uint64_t offset,
			uint64_t size)
{
	size_t word = writer->shape.word;

	put(writer, 4, type);
	put(writer, word == 8 ? 4 : 0, flags);
	put(writer, word, offset);
	put(writer, word, writer->shape.address + offset);
	put(writer, word, 0);
	put(writer, word, writer->shape.hollow && offset >= CODE_AT ? 0 : size);
	put(writer, word, size);
	put(writer, word == 4 ? 4 : 0, flags);
	put(writer, word, PAGE);
}

static void put_section(struct writer *writer, uint32_t name, uint32_t type, uint64_t offset,
			uint64_t size)
{
	size_t word = writer->shape.word;

	put(writer, 4, name);
	put(writer, 4, type);
	put(writer, word, 0);
	put(writer, word, writer->shape.address + offset);
	put(writer, word, offset);
	put(writer, word, size);
	writer->at += 8 + 2 * word;
}

static void put_header(struct writer *writer)
{
	struct shape shape = writer->shape;
	const uint8_t identity[EI_NIDENT] = {
		0x7f, 'E', 'L', 'F', shape.word / 4, shape.big_endian ? 2 : 1, 1
	};

	for (size_t i = 0; i < EI_NIDENT; i++)
		put(writer, 1, identity[i]);
	put(writer, 2, shape.address ? ET_EXEC : ET_DYN);
	put(writer, 2, EM_VAX);
	put(writer, 4, 1);
	put(writer, shape.word, shape.address + CODE_AT);
	put(writer, shape.word, shape.word == 8 ? 64 : 52);
	put(writer, shape.word, SECTIONS_AT);
	put(writer, 4, 0);
	put(writer, 2, shape.word == 8 ? 64 : 52);
	put(writer, 2, shape.word == 8 ? 56 : 32);
	put(writer, 2, 5);
	put(writer, 2, shape.word == 8 ? 64 : 40);
	put(writer, 2, 4);
	put(writer, 2, 1);
}

static void write_elf(uint8_t bytes[FILE_SIZE], struct shape shape)
{
	static const char names[] = "\0.shstrtab\0.text\0.debug_info";
	struct writer writer = { shape, memset(bytes, 0, FILE_SIZE) };

	put_header(&writer);
	put_segment(&writer, PT_LOAD, PF_R, 0, PAGE);
	put_segment(&writer, PT_LOAD, PF_R | PF_X, CODE_AT, PAGE);
	put_segment(&writer, PT_LOAD, PF_R | PF_W, DATA_AT, PAGE);
	put_segment(&writer, PT_DYNAMIC, PF_R | PF_W, DATA_AT, 64);
	put_segment(&writer, PT_NOTE, PF_R, NOTE_AT, 16 + ID_SIZE);

	writer.at = bytes + NOTE_AT;
	put(&writer, 4, 4);
	put(&writer, 4, ID_SIZE);
	put(&writer, 4, NT_GNU_BUILD_ID);
	memcpy(writer.at, "GNU", 4);
	memset(writer.at + 4, shape.id, ID_SIZE);

	memcpy(bytes + NAMES_AT, names, sizeof(names));
	writer.at = bytes + SECTIONS_AT;
	put_section(&writer, 0, SHT_NULL, 0, 0);
	put_section(&writer, 1, SHT_STRTAB, NAMES_AT, sizeof(names));
	put_section(&writer, 11, shape.hollow ? SHT_NOBITS : SHT_PROGBITS, CODE_AT, PAGE);
	put_section(&writer, 17, shape.hollow ? SHT_PROGBITS : SHT_NOBITS, NOTE_AT, 1);
	memset(bytes + CODE_AT, 0xc0, PAGE);
}

static struct cw_elf_file *adopt(const uint8_t *bytes, size_t size)
{
	struct cw_elf_file *file = NULL;
	uint8_t *copy = malloc(size);

	REQUIRE(copy);
	cw_elf_file_adopt(memcpy(copy, bytes, size), size, &file, NULL);
	return file;
}

TEST(every_class_and_byte_order_is_read)
{
	uint8_t bytes[FILE_SIZE];

	for (unsigned i = 0; i < 4; i++) {
		write_elf(bytes, (struct shape){ i & 1 ? 8 : 4, i & 2, FIXED_ADDRESS, 0xab });
		struct cw_elf_file *file = adopt(bytes, sizeof(bytes));
		REQUIRE(file && file->build_id.size == ID_SIZE && cw_elf_section(file, ".text"));
		CU_ASSERT_EQUAL(file->entry, FIXED_ADDRESS + CODE_AT);
		CU_ASSERT_EQUAL(file->build_id.data[0], 0xab);
		CU_ASSERT_EQUAL(cw_elf_section(file, ".text")->unfetched.size, PAGE);
		CU_ASSERT_EQUAL(cw_elf_bytes_at(file, FIXED_ADDRESS + CODE_AT + 1).size, PAGE - 1);
		CU_ASSERT_EQUAL(cw_elf_bytes_at(file, FIXED_ADDRESS + FILE_SIZE).size, 0);
		cw_elf_file_close(file);
	}
}

static bool stays_inside(const uint8_t *bytes, size_t size)
{
	struct cw_elf_file *file = adopt(bytes, size);
	bool inside = true;

	if (!file)
		return true;

	const uint8_t *end = file->image.data + size;
	CW_EACH (section, file->sections)
		inside &= !section->unfetched.size ||
			  section->unfetched.data + section->unfetched.size <= end;
	CW_EACH (segment, file->segments) {
		struct cw_bytes held = cw_elf_bytes_at(file, segment->address);
		inside &= !held.size || held.data + held.size <= end;
	}
	cw_elf_file_close(file);
	return inside;
}

TEST(damaged_files_yield_nothing_beyond_their_end)
{
	uint8_t bytes[FILE_SIZE];
	bool inside = true;

	write_elf(bytes, (struct shape){ 8, false, 0, 1 });
	for (size_t at = 1; at < SECTIONS_AT + 256; at++) {
		inside &= stays_inside(bytes, at);
		bytes[at] ^= 0xff;
		inside &= stays_inside(bytes, sizeof(bytes));
		bytes[at] ^= 0xff;
	}
	CU_ASSERT(inside);
}

struct evidence {
	struct cw_memory memory;
	CW_VECTOR(struct cw_piece) pieces; /* borrowed bytes, in order */
	struct cw_dump *dump;
	struct cw_space *space;
	char directory[32], path[64];
};

static bool next_piece(struct cw_memory *memory, uint64_t address, struct cw_range *ret)
{
	CW_EACH (piece, ((struct evidence *)memory)->pieces) {
		*ret = piece->range;
		if (address < piece->range.end)
			return true;
	}
	return false;
}

static size_t read_piece(struct cw_memory *memory, uint64_t address, void *buffer, size_t size)
{
	const struct cw_piece *piece =
		cw_vector_floor(&((struct evidence *)memory)->pieces, address);

	if (!piece || address >= piece->range.end)
		return 0;
	size = CW_MIN(size, piece->range.end - address);
	memcpy(buffer, piece->bytes + (address - piece->range.start), size);
	return size;
}

static void forget_pieces(struct cw_memory *memory)
{
	cw_vector_deinit(&((struct evidence *)memory)->pieces);
}

static void begin(struct evidence *evidence, enum cw_dump_format format)
{
	*evidence = (struct evidence){ { read_piece, next_piece, .destroy = forget_pieces },
				       .dump = cw_dump_create(),
				       .directory = "/tmp/corewalk-XXXXXX" };
	REQUIRE(evidence->dump && mkdtemp(evidence->directory));
	snprintf(evidence->path, sizeof(evidence->path), "%s/prog", evidence->directory);
	evidence->dump->memory = &evidence->memory;
	evidence->dump->format = format;
	evidence->dump->elf_machine = EM_VAX;
	evidence->dump->word = 4;
	evidence->dump->big_endian = true;
}

static void add_memory(struct evidence *evidence, uint64_t address, uint8_t *bytes, size_t size)
{
	REQUIRE(cw_vector_push(&evidence->pieces,
			       (struct cw_piece){ { address, address + size }, bytes }));
}

/* Lists the program as a minidump does, with the first 16 bytes of its build id. */
static void list_program(struct evidence *evidence, uint64_t start)
{
	static uint8_t id[16];
	struct cw_listed_module listed = { { start, start + FILE_SIZE },
					   "/no/such/folder/prog",
					   { memset(id, 1, sizeof(id)), sizeof(id) },
					   .build_id_is_prefix = true };

	REQUIRE(cw_vector_push(&evidence->dump->listed_modules, listed));
}

static void save_program(struct evidence *evidence, struct shape shape)
{
	uint8_t bytes[FILE_SIZE];
	FILE *file = fopen(evidence->path, "w");

	write_elf(bytes, shape);
	REQUIRE(file && fwrite(bytes, sizeof(bytes), 1, file) == 1 && fclose(file) == 0);
}

static struct cw_space *discover(struct evidence *evidence)
{
	const char **directories = CW_NEW(&evidence->dump->arena, const char *, 1);
	struct cw_search_options search = { .debug_dirs = directories,
					    .debug_dir_count = 1,
					    .offline = true };

	REQUIRE(directories);
	directories[0] = evidence->directory;
	REQUIRE(cw_space_create(evidence->dump, &search, &evidence->space, NULL) &&
		evidence->space->main);
	return evidence->space;
}

static void end(struct evidence *evidence)
{
	cw_space_destroy(evidence->space);
	cw_dump_destroy(evidence->dump);
	unlink(evidence->path);
	rmdir(evidence->directory);
}

TEST(dumped_bytes_win_and_only_constants_come_from_the_file)
{
	uint8_t patch[2] = { 0x11, 0x22 };
	struct evidence evidence;
	uint64_t value;

	begin(&evidence, CW_DUMP_MINIDUMP);
	list_program(&evidence, LIBRARY_AT);
	save_program(&evidence, (struct shape){ 4, true, 0, 1 });
	add_memory(&evidence, LIBRARY_AT + CODE_AT, patch, sizeof(patch));

	struct cw_space *space = discover(&evidence);
	CU_ASSERT_EQUAL(space->main->bias, LIBRARY_AT);
	CU_ASSERT_EQUAL(space->main->build_id.size, ID_SIZE);
	evidence.dump->recording = true;
	CU_ASSERT(cw_space_read_number(space, LIBRARY_AT + CODE_AT, 4, &value) &&
		  value == 0x1122c0c0);
	CU_ASSERT(evidence.dump->touched.count == 1 &&
		  evidence.dump->touched.items->end == LIBRARY_AT + CODE_AT + 2);
	CU_ASSERT_FALSE(cw_space_read_number(space, LIBRARY_AT + DATA_AT - 2, 4, &value));
	end(&evidence);
}

TEST(a_debug_file_alone_gives_the_bias_and_tells_code_from_data)
{
	struct evidence evidence;

	begin(&evidence, CW_DUMP_MINIDUMP);
	list_program(&evidence, FIXED_ADDRESS);
	save_program(&evidence, (struct shape){ 4, true, FIXED_ADDRESS, 1, .hollow = true });

	struct cw_space *space = discover(&evidence);
	CU_ASSERT_EQUAL(space->main->bias, 0);
	CU_ASSERT(!cw_module_file(space, space->main) && cw_module_debug_file(space, space->main));
	CU_ASSERT(cw_space_is_code(space, FIXED_ADDRESS + CODE_AT));
	CU_ASSERT_FALSE(cw_space_is_code(space, FIXED_ADDRESS));
	CU_ASSERT_FALSE(cw_space_is_code(space, FIXED_ADDRESS + DATA_AT));
	CU_ASSERT_FALSE(cw_space_is_code(space, LIBRARY_AT));
	end(&evidence);
}

TEST(another_build_lends_no_bytes)
{
	struct evidence evidence;
	uint64_t value;

	begin(&evidence, CW_DUMP_MINIDUMP);
	list_program(&evidence, LIBRARY_AT);
	save_program(&evidence, (struct shape){ 4, true, 0, 2 });

	struct cw_space *space = discover(&evidence);
	CU_ASSERT_EQUAL(cw_module_status(space, space->main), CW_MODULE_MISMATCH);
	CU_ASSERT_FALSE(cw_space_read_number(space, LIBRARY_AT + CODE_AT, 4, &value));
	CU_ASSERT(cw_space_is_code(space, LIBRARY_AT + CODE_AT));
	end(&evidence);
}

TEST(an_image_holds_only_what_was_dumped)
{
	uint8_t bytes[FILE_SIZE];
	struct evidence evidence;

	for (int sections_dumped = 0; sections_dumped < 2; sections_dumped++) {
		begin(&evidence, CW_DUMP_MINIDUMP);
		list_program(&evidence, LIBRARY_AT);
		write_elf(bytes, (struct shape){ 4, true, 0, 1 });
		add_memory(&evidence, LIBRARY_AT, bytes, sections_dumped ? PAGE : SECTIONS_AT + 50);
		add_memory(&evidence, LIBRARY_AT + CODE_AT, bytes + CODE_AT, PAGE + 8);

		struct cw_space *space = discover(&evidence);
		const struct cw_elf_file *file = cw_module_file(space, space->main);
		REQUIRE(file);
		CU_ASSERT_EQUAL(cw_module_status(space, space->main), CW_MODULE_IN_DUMP);
		CU_ASSERT_EQUAL(file->sections.count, sections_dumped ? 4 : 0);
		CU_ASSERT_EQUAL(cw_elf_bytes_at(file, CODE_AT).size, PAGE);
		CU_ASSERT_EQUAL(cw_elf_bytes_at(file, DATA_AT).size, 8);
		end(&evidence);
	}
}

static void put_words(uint8_t *at, const uint32_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		cw_store(at + 4 * i, 4, true, words[i]);
}

static void check_indirect_link_map(uint32_t tag, uint32_t value)
{
	const uint32_t data = FIXED_ADDRESS + DATA_AT;
	const uint32_t dynamic[] = { DT_DEBUG, 0, tag, value };
	/* The word that the tag leads to, r_debug, and an entry that is its own successor. */
	const uint32_t list[] = { data + 0x104, 1,
				  data + 0x10c, LIBRARY_AT,
				  data + 0x200, LIBRARY_AT + DATA_AT,
				  data + 0x10c };
	uint8_t program[FILE_SIZE], library[FILE_SIZE];
	struct evidence evidence;

	begin(&evidence, CW_DUMP_CORE);
	write_elf(program, (struct shape){ 4, true, FIXED_ADDRESS, 1 });
	write_elf(library, (struct shape){ 4, true, 0, 2 });
	put_words(program + DATA_AT, dynamic, CW_COUNT(dynamic));
	put_words(program + DATA_AT + 0x100, list, CW_COUNT(list));
	memcpy(program + DATA_AT + 0x200, "/lib/libx.so", sizeof("/lib/libx.so"));
	add_memory(&evidence, FIXED_ADDRESS, program, FILE_SIZE);
	add_memory(&evidence, LIBRARY_AT, library, PAGE);
	REQUIRE(cw_vector_push(&evidence.dump->auxv,
			       (struct cw_auxv_entry){ AT_PHDR, FIXED_ADDRESS + 52 }));

	const struct cw_module *found =
		cw_space_module_at(discover(&evidence), LIBRARY_AT + CODE_AT);
	REQUIRE(found);
	CU_ASSERT_STRING_EQUAL(found->name, "libx.so");
	CU_ASSERT(found->bias == LIBRARY_AT && found->build_id.data[0] == 2);
	end(&evidence);
}

TEST(the_link_map_is_found_from_a_read_only_dynamic_section)
{
	check_indirect_link_map(DT_MIPS_RLD_MAP, FIXED_ADDRESS + DATA_AT + 0x100);
	check_indirect_link_map(DT_MIPS_RLD_MAP_REL, 0x100 - 8);
}

TEST(modules_beyond_the_limit_are_left_out_with_a_warning)
{
	const size_t limit = 32768;
	struct evidence evidence;

	begin(&evidence, CW_DUMP_MINIDUMP);
	for (uint64_t i = 1; i <= limit + 1; i++)
		REQUIRE(cw_vector_push(&evidence.dump->listed_modules,
				       (struct cw_listed_module){ { i * PAGE, (i + 1) * PAGE },
								  "linux-gate.so" }));

	const struct cw_space *space = discover(&evidence);
	CU_ASSERT_EQUAL(space->modules.count, limit);
	REQUIRE(space->warnings.list.count == 1);
	CU_ASSERT_STRING_EQUAL(space->warnings.list.items[0],
			       "only the first 32768 modules are read");
	end(&evidence);
}
