#include "cli/symbolize_output.h"

#include "cli/terminal.h"
#include "fmt/clean_text.h"

#include <string.h>

static void put(const char *text)
{
	fputs_unlocked(text, stdout);
}

/* printf would take a third of the time of a long list. */
static inline void put_number(uint64_t number, unsigned base)
{
	char digits[20], *first = digits + sizeof(digits);

	do {
		*--first = "0123456789abcdef"[number % base];
	} while (number /= base);
	fwrite_unlocked(first, 1, (size_t)(digits + sizeof(digits) - first), stdout);
}

static const char *encode_json(struct cw_arena *arena, const char *text)
{
	json_t *string = cw_json_text(text);
	char *dumped = json_dumps(string, JSON_ENCODE_ANY);
	const char *copy = cw_arena_strdup(arena, dumped);

	free(dumped);
	json_decref(string);
	return copy;
}

static void put_string(struct cw_place_writer *writer, const char *text)
{
	const char *encoded = cw_map_get(&writer->encoded, (uintptr_t)text);

	if (!encoded) {
		encoded = writer->json ? encode_json(&writer->arena, text)
				       : cw_printable(&writer->arena, text);
		writer->failed |=
			!encoded || !cw_map_put(&writer->encoded, (uintptr_t)text, encoded);
	}
	put(encoded ? encoded : "null");
}

static void put_field(struct cw_place_writer *writer, const char *start, const char *text)
{
	if (!text)
		return;
	put(start);
	put_string(writer, text);
	put(",");
}

void cw_place_writer_begin(struct cw_place_writer *writer, const struct cw_module *module)
{
	if (!writer->json)
		return;
	put("{\"schema\":\"corewalk.symbols/1\",");
	put_field(writer, "\"path\":", module->path);
	if (module->build_id.size)
		put_field(writer, "\"build_id\":", cw_arena_hex(&writer->arena, module->build_id));
	put("\"addresses\":[");
}

static void add_json(struct cw_place_writer *writer, uint64_t address, struct cw_places places)
{
	put(writer->written ? ",\n{\"address\":\"0x" : "\n{\"address\":\"0x");
	put_number(address, 16);
	put("\",\"frames\":[");
	for (size_t i = 0; i < places.count; i++) {
		const struct cw_place *place = &places.items[i];
		put(i ? ",{" : "{");
		put_field(writer, "\"function\":", place->function);
		put_field(writer, "\"symbol\":", place->symbol);
		put_field(writer, "\"file\":", place->file);
		if (place->line) {
			put("\"line\":");
			put_number(place->line, 10);
			put(",");
		}
		put(i + 1 < places.count ? "\"inlined\":true}" : "\"inlined\":false}");
	}
	put("]}");
}

static void add_line(struct cw_place_writer *writer, uint64_t address, const struct cw_place *place,
		     bool is_inlined)
{
	put("0x");
	put_number(address, 16);
	putchar_unlocked(' ');
	put_string(writer, place->function ? place->function : "?");
	if (place->file) {
		putchar_unlocked(' ');
		put_string(writer, place->file);
	}
	if (place->file && place->line) {
		putchar_unlocked(':');
		put_number(place->line, 10);
	}
	if (is_inlined)
		put(" (inlined)");
	putchar_unlocked('\n');
}

void cw_place_writer_add(struct cw_place_writer *writer, uint64_t address, struct cw_places places)
{
	if (writer->json)
		add_json(writer, address, places);
	else if (!places.count)
		add_line(writer, address, &(struct cw_place){ 0 }, false);
	for (size_t i = 0; !writer->json && i < places.count; i++)
		add_line(writer, address, &places.items[i], i + 1 < places.count);
	writer->written++;
}

static void end_json(struct cw_place_writer *writer, const struct cw_warnings *warnings)
{
	put("],\n\"warnings\":[");
	for (size_t i = 0; i < warnings->list.count; i++) {
		put(i ? "," : "");
		put_string(writer, warnings->list.items[i]);
	}
	put("]}\n");
}

void cw_place_writer_end(struct cw_place_writer *writer, const struct cw_warnings *warnings)
{
	if (writer->json)
		end_json(writer, warnings);
	fflush(stdout);
	for (size_t i = 0; !writer->json && i < warnings->list.count; i++)
		cw_complain("%s", warnings->list.items[i]);
	writer->failed |= writer->arena.failed;
	cw_map_deinit(&writer->encoded);
	cw_arena_deinit(&writer->arena);
}
