#include "runtimes/python/repr.h"

#include "runtimes/python/dicts.h"
#include "runtimes/python/objects.h"
#include "values/literals.h"

#include <inttypes.h>

enum {
	MAX_CHARACTERS = 200,
	MAX_ITEMS = 16,
	MAX_DEPTH = 3,
	MAX_OBJECTS = 64,
	MAX_SLOTS = 4096, /* of a hash table, to look at */
	DIGIT_BITS = 30,
	MAX_DIGITS = 4,
	/* From 3.12 on, an int's tag has its sign, and then its number of digits. */
	SIGN_MASK = 3,
	NEGATIVE = 2,
	TAG_BITS = 3,
};

struct writer {
	struct cw_python *python;
	FILE *out;
	struct cw_arena scratch;
	unsigned depth, objects;
};

static void write_object(struct writer *writer, uint64_t object);

static void write_none(struct writer *writer, uint64_t object)
{
	(void)object;
	fputs("None", writer->out);
}

/* Its number of digits, negative if the int is. */
static int64_t signed_size(struct cw_python *python, uint64_t object)
{
	if (python->build.minor <= 11)
		return (int64_t)cw_python_word(python, object, CW_PY_OBJECT_SIZE);

	uint64_t tag = cw_python_word(python, object, CW_PY_INT_TAG);
	return (int64_t)(tag >> TAG_BITS) * ((tag & SIGN_MASK) == NEGATIVE ? -1 : 1);
}

static void write_bool(struct writer *writer, uint64_t object)
{
	fputs(signed_size(writer->python, object) ? "True" : "False", writer->out);
}

static void write_int(struct writer *writer, uint64_t object)
{
	struct cw_python *python = writer->python;
	int64_t size = signed_size(python, object);
	uint64_t count = size < 0 ? -(uint64_t)size : (uint64_t)size, low = 0, high = 0;
	uint8_t bytes[2 * sizeof(low)];

	if (count > MAX_DIGITS) {
		fprintf(writer->out, "<int of over %d bits>", MAX_DIGITS * DIGIT_BITS);
		return;
	}
	while (count--) {
		high = high << DIGIT_BITS | low >> (64 - DIGIT_BITS);
		low = low << DIGIT_BITS |
		      cw_python_read(python, object + python->offsets[CW_PY_INT_DIGITS] + 4 * count,
				     4);
	}
	cw_store(bytes, sizeof(low), false, low);
	cw_store(bytes + sizeof(low), sizeof(high), false, high);
	fputs(size < 0 ? "-" : "", writer->out);
	cw_write_integer(writer->out, (struct cw_bytes){ bytes, sizeof(bytes) }, false, false);
}

static void write_float(struct writer *writer, uint64_t object)
{
	uint64_t bits = cw_python_word(writer->python, object, CW_PY_FLOAT_VALUE);
	uint8_t bytes[sizeof(bits)];
	double value;

	memcpy(&value, &bits, sizeof(value));
	cw_store(bytes, sizeof(bytes), false, bits);
	/* A whole number keeps its point, up to where Python turns to exponents. */
	if (value > -1e16 && value < 1e16 && value == (double)(int64_t)value)
		fprintf(writer->out, "%" PRId64 ".0", (int64_t)value);
	else
		cw_write_float(writer->out, writer->python->space->dump,
			       (struct cw_bytes){ bytes, sizeof(bytes) }, false);
}

static void write_text(struct writer *writer, struct cw_bytes text, uint64_t whole_length)
{
	cw_write_quoted(writer->out, text, '"');
	if (whole_length > MAX_CHARACTERS)
		fputs("...", writer->out);
}

static void write_str(struct writer *writer, uint64_t object)
{
	write_text(writer, cw_python_str(writer->python, object, MAX_CHARACTERS, &writer->scratch),
		   cw_python_word(writer->python, object, CW_PY_STR_LENGTH));
}

static void write_bytes(struct writer *writer, uint64_t object)
{
	fputc('b', writer->out);
	write_text(writer,
		   cw_python_bytes(writer->python, object, MAX_CHARACTERS, &writer->scratch),
		   cw_python_word(writer->python, object, CW_PY_OBJECT_SIZE));
}

/* A container's table: rows of words, of which some may be empty. */
struct table {
	uint64_t address, rows;
	uint64_t used;      /* how many rows are not empty */
	unsigned row_words; /* a dict's row has its value after its key */
	bool has_values, has_hashes_after;
};

static void write_items(struct writer *writer, struct table table)
{
	struct cw_python *python = writer->python;
	uint64_t written = 0;

	writer->depth++;
	for (uint64_t row = 0; row < CW_MIN(table.rows, MAX_SLOTS) && !python->failed &&
			       written < CW_MIN(table.used, MAX_ITEMS) &&
			       writer->depth <= MAX_DEPTH && writer->objects < MAX_OBJECTS;
	     row++) {
		uint64_t key = cw_python_item(python, table.address, row * table.row_words);
		uint64_t next =
			table.has_values || table.has_hashes_after
				? cw_python_item(python, table.address, row * table.row_words + 1)
				: 0;

		/* A set marks a removed item with a hash of -1, and a dict with no value. */
		if (!key || (table.has_values ? !next : next == UINT64_MAX))
			continue;
		fputs(written++ ? ", " : "", writer->out);
		write_object(writer, key);
		if (table.has_values) {
			fputs(": ", writer->out);
			write_object(writer, next);
		}
	}
	if (written < table.used)
		fprintf(writer->out, "%s... %" PRIu64 " %s", written ? ", " : "",
			table.used - written, written ? "more" : "in all");
	writer->depth--;
}

static void write_tuple(struct writer *writer, uint64_t object)
{
	uint64_t count = cw_python_word(writer->python, object, CW_PY_OBJECT_SIZE);

	fputc('(', writer->out);
	write_items(writer, (struct table){ object + writer->python->offsets[CW_PY_TUPLE_ITEMS],
					    count, count, 1 });
	fputs(count == 1 ? ",)" : ")", writer->out);
}

static void write_list(struct writer *writer, uint64_t object)
{
	uint64_t count = cw_python_word(writer->python, object, CW_PY_OBJECT_SIZE);

	fputc('[', writer->out);
	write_items(writer,
		    (struct table){ cw_python_word(writer->python, object, CW_PY_LIST_ITEMS), count,
				    count, 1 });
	fputc(']', writer->out);
}

static void write_set(struct writer *writer, uint64_t object)
{
	struct cw_python *python = writer->python;
	struct table table = { .address = cw_python_word(python, object, CW_PY_SET_TABLE),
			       .rows = cw_python_word(python, object, CW_PY_SET_MASK) + 1,
			       .used = cw_python_word(python, object, CW_PY_SET_USED),
			       .row_words = 2,
			       .has_hashes_after = true };

	fputs(table.used ? "{" : "set(", writer->out);
	write_items(writer, table);
	fputs(table.used ? "}" : ")", writer->out);
}

static void write_dict(struct writer *writer, uint64_t object)
{
	struct cw_python_entries entries = cw_python_dict_entries(writer->python, object);
	struct table table = {
		.address = entries.address,
		/* An instance's dict keeps its values apart, and shows only its size. */
		.rows = entries.values ? 0 : entries.rows,
		.used = cw_python_word(writer->python, object, CW_PY_DICT_USED),
		.row_words = entries.row_words,
		.has_values = true,
	};

	fputc('{', writer->out);
	write_items(writer, table);
	fputc('}', writer->out);
}

static void write_object(struct writer *writer, uint64_t object)
{
	static const struct {
		const char *type;
		void (*write)(struct writer *writer, uint64_t object);
	} writers[] = {
		{ "NoneType", write_none }, { "bool", write_bool },     { "int", write_int },
		{ "float", write_float },   { "str", write_str },       { "bytes", write_bytes },
		{ "tuple", write_tuple },   { "list", write_list },     { "dict", write_dict },
		{ "set", write_set },       { "frozenset", write_set },
	};
	const struct cw_python_type *type = cw_python_type_of(writer->python, object);

	writer->objects++;
	for (size_t i = 0; type->is_static && i < CW_COUNT(writers); i++) {
		if (!strcmp(type->name, writers[i].type)) {
			writers[i].write(writer, object);
			return;
		}
	}
	fprintf(writer->out, "<%s at 0x%" PRIx64 ">", type->name, object);
}

const char *cw_python_repr(struct cw_python *python, uint64_t object, struct cw_arena *arena)
{
	char *draft = NULL;
	size_t size = 0;
	struct writer writer = { python, open_memstream(&draft, &size) };

	if (!writer.out) {
		cw_note_out_of_memory();
		return NULL;
	}
	python->failed = false;
	write_object(&writer, object);
	if (fclose(writer.out) != 0)
		cw_note_out_of_memory();

	const char *text = python->failed
				   ? cw_arena_printf(arena, "<unreadable at 0x%" PRIx64 ">", object)
				   : cw_arena_strdup(arena, draft);
	free(draft);
	cw_arena_deinit(&writer.scratch);
	return text;
}
