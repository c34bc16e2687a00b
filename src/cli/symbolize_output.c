#include "cli/symbolize_output.h"

#include "cli/terminal.h"
#include "fmt/clean_text.h"
#include "fmt/phrases.h"

#include <string.h>
#include <sys/mman.h>

static inline void put_bytes(struct cw_place_writer *writer, const char *bytes, size_t size)
{
	if (!cw_vector_reserve(&writer->pending, size + 1))
		return;
	memcpy(writer->pending.items + writer->pending.count, bytes, size);
	writer->pending.count += size;
}

static inline void put(struct cw_place_writer *writer, const char *text)
{
	put_bytes(writer, text, strlen(text));
}

/* printf would take a third of the time of a long list. */
static inline void put_number(struct cw_place_writer *writer, uint64_t number, unsigned base)
{
	char digits[20], *first = digits + sizeof(digits);

	do {
		*--first = "0123456789abcdef"[number % base];
	} while (number /= base);
	put_bytes(writer, first, (size_t)(digits + sizeof(digits) - first));
}

static const char *encode_json(struct cw_place_writer *writer, const char *text)
{
	const char *kept = cw_map_get(&writer->json_strings, (uintptr_t)text);

	if (kept)
		return kept;

	json_t *string = cw_json_text(text);
	char *dumped = cw_json_encode(string, JSON_ENCODE_ANY);
	kept = cw_arena_strdup(&writer->arena, dumped);
	free(dumped);
	json_decref(string);
	if (kept)
		cw_map_put(&writer->json_strings, (uintptr_t)text, kept);
	else
		cw_note_out_of_memory();
	return kept ? kept : "null";
}

static void put_string(struct cw_place_writer *writer, const char *text)
{
	struct cw_encoded_string *recent =
		&writer->recent[(uintptr_t)text % CW_COUNT(writer->recent)];

	if (recent->text != text) {
		recent->text = text;
		recent->encoded = writer->json ? encode_json(writer, text)
					       : cw_printable(&writer->arena, text);
		recent->size = strlen(recent->encoded);
	}
	put_bytes(writer, recent->encoded, recent->size);
}

static void put_field(struct cw_place_writer *writer, const char *start, const char *text)
{
	if (!text)
		return;
	put(writer, start);
	put_string(writer, text);
	put(writer, ",");
}

static void write_pending(struct cw_place_writer *writer)
{
	if (writer->pending.count)
		fwrite(writer->pending.items, 1, writer->pending.count, stdout);
	writer->pending.count = 0;
}

void cw_place_writer_begin(struct cw_place_writer *writer, const struct cw_module *module)
{
	if (!writer->json)
		return;
	put(writer, "{\"schema\":\"corewalk.symbols/1\",");
	put_field(writer, "\"path\":", module->path);
	if (module->build_id.size)
		put_field(writer, "\"build_id\":", cw_arena_hex(&writer->arena, module->build_id));
	put(writer, "\"addresses\":[\n");
	write_pending(writer);
}

static void put_json(struct cw_place_writer *writer, uint64_t address,
		     struct cw_source_frames places)
{
	put(writer, "{\"address\":\"0x");
	put_number(writer, address, 16);
	put(writer, "\",\"frames\":[");
	for (size_t i = 0; i < places.count; i++) {
		const struct cw_source_frame *place = &places.items[i];
		put(writer, i ? ",{" : "{");
		put_field(writer, "\"function\":", place->function);
		put_field(writer, "\"symbol\":", place->symbol);
		put_field(writer, "\"file\":", place->file);
		if (place->line) {
			put(writer, "\"line\":");
			put_number(writer, place->line, 10);
			put(writer, ",");
		}
		if (place->is_ambiguous)
			put(writer, "\"ambiguous\":true,");
		for (size_t twin = 0; twin < place->twins.count; twin++) {
			put(writer, twin ? "" : "\"twins\":[");
			put_string(writer, place->twins.items[twin]);
			put(writer, twin + 1 < place->twins.count ? "," : "],");
		}
		put(writer, i + 1 < places.count ? "\"inlined\":true}" : "\"inlined\":false}");
	}
	put(writer, "]}\n");
}

static void put_line(struct cw_place_writer *writer, uint64_t address,
		     const struct cw_source_frame *place, bool is_inlined)
{
	put(writer, "0x");
	put_number(writer, address, 16);
	put(writer, " ");
	put_string(writer, place->function ? place->function : "?");
	if (place->file) {
		put(writer, " ");
		put_string(writer, place->file);
	}
	if (place->file && place->line) {
		put(writer, ":");
		put_number(writer, place->line, 10);
	}
	if (place->is_ambiguous) {
		CW_SCOPED_ARENA(arena);
		put(writer, " ");
		put(writer, cw_ambiguity_phrase(&arena, place->twins));
	}
	if (is_inlined)
		put(writer, " (inlined)");
	put(writer, "\n");
}

/* Megabytes of text cost less in huge pages than in a fault for each small one. */
void cw_place_writer_expect(struct cw_place_writer *writer, size_t count)
{
	enum {
		USUAL_ANSWER = 256,
		HUGE_PAGE = 2 << 20,
	};

	if (!cw_vector_reserve(&writer->pending, count * USUAL_ANSWER) ||
	    writer->pending.capacity < (size_t)2 * HUGE_PAGE)
		return;

	size_t misaligned = -(uintptr_t)writer->pending.items % HUGE_PAGE;
	madvise(writer->pending.items + misaligned, writer->pending.capacity - misaligned,
		MADV_HUGEPAGE);
}

struct cw_range cw_place_writer_compose(struct cw_place_writer *writer, uint64_t address,
					struct cw_source_frames places)
{
	size_t start = writer->pending.count;

	if (writer->json)
		put_json(writer, address, places);
	else if (!places.count)
		put_line(writer, address, &(struct cw_source_frame){ 0 }, false);
	for (size_t i = 0; !writer->json && i < places.count; i++)
		put_line(writer, address, &places.items[i], i + 1 < places.count);
	return (struct cw_range){ start, writer->pending.count };
}

void cw_place_writer_flush(struct cw_place_writer *writer, const struct cw_range *answers,
			   size_t count)
{
	enum {
		LOOK_AHEAD = 16
	};

	if (cw_out_of_memory())
		count = 0;
	for (size_t i = 0; i < count; i++) {
		if (i + LOOK_AHEAD < count) {
			__builtin_prefetch(writer->pending.items + answers[i + LOOK_AHEAD].start);
			__builtin_prefetch(writer->pending.items + answers[i + LOOK_AHEAD].end);
		}
		/* The comma leads, so that a reader of lines has each answer at once. */
		if (writer->json && writer->has_answered)
			putchar_unlocked(',');
		writer->has_answered = true;
		fwrite_unlocked(writer->pending.items + answers[i].start, 1,
				(size_t)(answers[i].end - answers[i].start), stdout);
	}
	writer->pending.count = 0;
	cw_flush_output();
}

static void end_json(struct cw_place_writer *writer, const struct cw_warnings *warnings)
{
	put(writer, "],\"warnings\":[");
	for (size_t i = 0; i < warnings->list.count; i++) {
		put(writer, i ? "," : "");
		put_string(writer, warnings->list.items[i]);
	}
	put(writer, "]}\n");
	write_pending(writer);
}

void cw_place_writer_end(struct cw_place_writer *writer, const struct cw_warnings *warnings)
{
	if (writer->json)
		end_json(writer, warnings);
	for (size_t i = 0; !writer->json && i < warnings->list.count; i++)
		cw_complain("%s", warnings->list.items[i]);
	cw_vector_deinit(&writer->pending);
	cw_map_deinit(&writer->json_strings);
	cw_arena_deinit(&writer->arena);
}
