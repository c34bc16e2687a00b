/* One pass notes where each record starts; a function's lines are read when it is looked up. */
#include "symbols/breakpad/sym_file.h"

#include "base/memory.h"
#include "base/text_scan.h"
#include "symbols/breakpad/prototype.h"
#include "symbols/breakpad/store.h"
#include "symbols/breakpad/text.h"
#include "symbols/demangle.h"

enum {
	MAX_INLINE_DEPTH = 256
};

struct record {
	uint64_t key; /* an address, or the number of a file or an origin */
	uint64_t size;
	bool is_folded; /* other functions share the code */
	size_t text;    /* where the rest of its line starts */
};

enum record_kind {
	FUNCTION,
	PUBLIC,
	CFI,
	SOURCE_FILE,
	ORIGIN,
	KIND_COUNT,
};

struct cw_breakpad {
	struct cw_bytes text;
	struct cw_file_view *view; /* of the text, unless that is borrowed */
	struct cw_arena arena;     /* has the text if that had to be mended */
	uint64_t base;
	CW_VECTOR(struct record) records[KIND_COUNT];
};

struct inlined_call {
	bool is_present;
	uint64_t line, file, origin;
};

/* What one function's records say of one address. */
struct position {
	uint64_t line, file;
	struct inlined_call calls[MAX_INLINE_DEPTH];
	bool has_old_inlines;
};

static bool take_words(struct cw_bytes *line, const char *first, const char *second)
{
	struct cw_bytes rest = *line;

	if (!cw_bytes_are(cw_take_word(&rest), first) ||
	    (second && !cw_bytes_are(cw_take_word(&rest), second)))
		return false;
	*line = rest;
	return true;
}

/* Consumes a record's numbers. KIND_COUNT for a line that starts none, or is malformed. */
static enum record_kind read_record(struct cw_bytes *line, struct record *ret)
{
	struct cw_bytes keyword = cw_take_word(line);
	bool is_function = cw_bytes_are(keyword, "FUNC");
	uint64_t parameter_size;

	if (is_function || cw_bytes_are(keyword, "PUBLIC")) {
		ret->is_folded = take_words(line, "m", NULL);
		if (cw_take_number(line, 16, &ret->key) &&
		    (!is_function || (cw_take_number(line, 16, &ret->size) && ret->size)) &&
		    cw_take_number(line, 16, &parameter_size))
			return is_function ? FUNCTION : PUBLIC;
	} else if (cw_bytes_are(keyword, "STACK")) {
		if (take_words(line, "CFI", "INIT") && cw_take_number(line, 16, &ret->key) &&
		    cw_take_number(line, 16, &ret->size) && ret->size)
			return CFI;
	} else if (cw_take_number(line, 10, &ret->key)) {
		if (cw_bytes_are(keyword, "FILE"))
			return SOURCE_FILE;
		if (cw_bytes_are(keyword, "INLINE_ORIGIN"))
			return ORIGIN;
	}
	return KIND_COUNT;
}

/* Most of a file is line records and INLINE, which this tells at a glance. */
static bool may_start_record(struct cw_bytes line)
{
	return line.size > 6 && line.data[0] >= 'F' && line.data[0] <= 'S' &&
	       (line.data[0] != 'I' || line.data[6] == '_');
}

static void sort_records(struct cw_breakpad *file, enum record_kind kind)
{
	const struct record *records = file->records[kind].items;

	for (size_t i = 1; i < file->records[kind].count; i++) {
		if (records[i].key < records[i - 1].key) {
			cw_vector_sort(&file->records[kind], cw_compare_keys);
			return;
		}
	}
}

struct cw_breakpad *cw_breakpad_parse(struct cw_bytes text, uint64_t base)
{
	struct cw_breakpad *file = cw_alloc(1, sizeof(*file));

	if (!file)
		return NULL;
	file->text = text = cw_breakpad_plain_text(text, &file->arena);
	file->base = base;
	while (text.size) {
		struct cw_bytes line = cw_take_line(&text);
		struct record record = { 0 };
		enum record_kind kind =
			may_start_record(line) ? read_record(&line, &record) : KIND_COUNT;

		if (kind == KIND_COUNT)
			continue;
		record.text = (size_t)(line.data - file->text.data);
		if (!cw_vector_push(&file->records[kind], record))
			break;
	}
	if (cw_out_of_memory()) {
		cw_breakpad_close(file);
		return NULL;
	}
	for (enum record_kind kind = 0; kind < KIND_COUNT; kind++)
		sort_records(file, kind);
	return file;
}

struct cw_breakpad *cw_breakpad_open(struct cw_space *space, struct cw_module *module)
{
	struct cw_file_view *view = cw_breakpad_find(space, module);

	if (!view)
		return NULL;

	struct cw_bytes text = cw_file_view_fetch(view, cw_file_view_extent(view));
	struct cw_breakpad *file = cw_breakpad_parse(text, module->range.start);
	if (file)
		file->view = view;
	else
		cw_file_view_close(view);
	return file;
}

void cw_breakpad_close(struct cw_breakpad *file)
{
	if (!file)
		return;
	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		cw_vector_deinit(&file->records[kind]);
	cw_file_view_close(file->view);
	cw_arena_deinit(&file->arena);
	free(file);
}

static const struct record *record_before(const struct cw_breakpad *file, enum record_kind kind,
					  uint64_t key)
{
	return cw_vector_floor(&file->records[kind], key);
}

static bool covers(uint64_t start, uint64_t size, uint64_t address)
{
	return address >= start && address - start < size;
}

static struct cw_bytes text_from(const struct cw_breakpad *file, const struct record *record)
{
	return (struct cw_bytes){ file->text.data + record->text, file->text.size - record->text };
}

/* The rest of the line of a file or an origin; empty if there is none with that number. */
static struct cw_bytes numbered_text(const struct cw_breakpad *file, enum record_kind kind,
				     uint64_t number)
{
	const struct record *record = record_before(file, kind, number);

	if (!record || record->key != number)
		return (struct cw_bytes){ 0 };

	struct cw_bytes text = text_from(file, record);
	return cw_take_line(&text);
}

static const char *copy_text(struct cw_arena *arena, struct cw_bytes text)
{
	return text.size ? cw_arena_strndup(arena, (const char *)text.data, text.size) : NULL;
}

static size_t count_words(struct cw_bytes line)
{
	size_t count = 0;

	while (cw_take_word(&line).size)
		count++;
	return count;
}

/* DEPTH LINE FILE ORIGIN, then ranges. The record's first version had no FILE. */
static void read_inline(struct cw_bytes line, uint64_t address, struct position *position)
{
	struct inlined_call call = { .is_present = true, .file = UINT64_MAX };
	bool is_old = count_words(line) % 2;
	uint64_t depth, start, size;

	if (!cw_take_number(&line, 10, &depth) || depth >= MAX_INLINE_DEPTH ||
	    !cw_take_number(&line, 10, &call.line) ||
	    (!is_old && !cw_take_number(&line, 10, &call.file)) ||
	    !cw_take_number(&line, 10, &call.origin))
		return;
	while (cw_take_number(&line, 16, &start) && cw_take_number(&line, 16, &size)) {
		if (covers(start, size, address)) {
			position->calls[depth] = call;
			position->has_old_inlines = is_old;
		}
	}
}

/* Reads the lines that follow a FUNC, up to the next record of another kind. */
static void read_body(struct cw_bytes text, uint64_t address, struct position *position)
{
	while (text.size) {
		struct cw_bytes line = cw_take_line(&text);
		uint64_t start, size, number, file;

		if (cw_take_number(&line, 16, &start)) {
			if (cw_take_number(&line, 16, &size) && covers(start, size, address) &&
			    cw_take_number(&line, 10, &number) &&
			    cw_take_number(&line, 10, &file)) {
				position->line = number;
				position->file = file;
			}
		} else if (take_words(&line, "INLINE", NULL)) {
			read_inline(line, address, position);
		} else if (line.size && !take_words(&line, "INLINE_ORIGIN", NULL)) {
			return;
		}
	}
}

/* What dump_syms writes where it has no name: "<name omitted>", "<.plt ELF section in app>". */
static bool is_placeholder(struct cw_bytes name)
{
	return !name.size || (name.data[0] == '<' && name.data[name.size - 1] == '>' &&
			      !memmem(name.data, name.size, "::", 2));
}

static struct cw_source_frame named_place(struct cw_arena *arena, struct cw_bytes name)
{
	const char *bare =
		is_placeholder(name) ? NULL : copy_text(arena, cw_name_in_prototype(name));

	if (!bare)
		return (struct cw_source_frame){ 0 };
	return (struct cw_source_frame){ .function = cw_function_name(arena, bare),
					 .symbol = copy_text(arena, name) };
}

static void set_position(const struct cw_breakpad *file, struct cw_arena *arena, uint64_t number,
			 uint64_t line, struct cw_source_frame *frame)
{
	frame->file = copy_text(arena, numbered_text(file, SOURCE_FILE, number));
	frame->line = frame->file && line <= UINT32_MAX ? (uint32_t)line : 0;
}

static struct cw_source_frames places_in_function(const struct cw_breakpad *file,
						  const struct record *function, uint64_t address,
						  struct cw_arena *arena)
{
	struct position position = { .file = UINT64_MAX };
	struct cw_bytes text = text_from(file, function);
	struct cw_bytes name = cw_take_line(&text);
	size_t depth = 0;

	read_body(text, address, &position);
	while (depth < MAX_INLINE_DEPTH && position.calls[depth].is_present)
		depth++;

	struct cw_source_frame *frames = CW_NEW(arena, struct cw_source_frame, depth + 1);
	if (!frames)
		return (struct cw_source_frames){ 0 };
	for (size_t i = 0; i < depth; i++) {
		const struct inlined_call *call = &position.calls[i];
		frames[depth - i] = named_place(arena, name);
		set_position(file, arena, call->file, call->line, &frames[depth - i]);
		name = numbered_text(file, ORIGIN, call->origin);
		if (position.has_old_inlines)
			cw_take_word(&name); /* the origin's file */
	}
	frames[0] = named_place(arena, name);
	set_position(file, arena, position.file, position.line, &frames[0]);
	for (size_t i = 0; i <= depth; i++)
		frames[i].is_ambiguous = function->is_folded;
	return (struct cw_source_frames){ frames, depth + 1 };
}

/* A PUBLIC has no size. Other records tell where a static function must have begun. */
static bool public_reaches(const struct cw_breakpad *file, const struct record *symbol,
			   uint64_t address)
{
	const struct record *function = record_before(file, FUNCTION, address);
	const struct record *cfi = record_before(file, CFI, address);

	if (function && function->key >= symbol->key)
		return false;
	if (!cfi || (cfi->key < symbol->key && !covers(cfi->key, cfi->size, symbol->key)))
		return true;
	return cfi->key <= symbol->key && covers(cfi->key, cfi->size, address);
}

struct cw_source_frames cw_breakpad_lookup(struct cw_breakpad *file, uint64_t address,
					   struct cw_arena *arena)
{
	address -= file->base;

	const struct record *function = record_before(file, FUNCTION, address);
	if (function && covers(function->key, function->size, address))
		return places_in_function(file, function, address, arena);

	const struct record *symbol = record_before(file, PUBLIC, address);
	if (!symbol || !public_reaches(file, symbol, address))
		return (struct cw_source_frames){ 0 };

	struct cw_bytes text = text_from(file, symbol);
	struct cw_source_frame frame = named_place(arena, cw_take_line(&text));
	frame.is_ambiguous = symbol->is_folded;
	const struct cw_source_frame *kept =
		frame.function ? cw_arena_copy(arena, &frame, 1, sizeof(frame)) : NULL;
	return (struct cw_source_frames){ kept, kept ? 1 : 0 };
}

bool cw_breakpad_visit_cfi(const struct cw_breakpad *file, uint64_t address,
			   bool (*visit)(void *context, struct cw_bytes rules), void *context)
{
	address -= file->base;

	const struct record *first = record_before(file, CFI, address);
	if (!first || !covers(first->key, first->size, address))
		return false;

	struct cw_bytes text = text_from(file, first);
	if (!visit(context, cw_take_line(&text)))
		return false;
	while (text.size) {
		struct cw_bytes line = cw_take_line(&text);
		uint64_t from;

		if (!line.size)
			continue;
		if (!take_words(&line, "STACK", "CFI") || !cw_take_number(&line, 16, &from) ||
		    from > address)
			break;
		if (!visit(context, line))
			return false;
	}
	return true;
}
