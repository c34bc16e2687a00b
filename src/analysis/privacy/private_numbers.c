#include "analysis/privacy/private_numbers.h"

#include "base/text_scan.h"

#include <inttypes.h>
#include <stdio.h>

static bool is_near(struct cw_range range, uint64_t address)
{
	return address >= range.start - CW_MIN(range.start, CW_ADDRESS_SLACK) &&
	       address <= range.end + CW_MIN(~range.end, CW_ADDRESS_SLACK);
}

static bool is_near_mapping(const struct cw_dump *dump, uint64_t address)
{
	const struct cw_mapping *mapping =
		cw_vector_floor(&dump->mappings, address + CW_MIN(~address, CW_ADDRESS_SLACK));

	return mapping && is_near(mapping->range, address);
}

/* A stack pointer that led to a caller was a real one. */
static bool is_near_stack(const struct cw_report *report, uint64_t address)
{
	CW_EACH_BACKTRACE (backtrace, report)
		for (size_t i = 1; i < backtrace->count; i++) {
			const struct cw_frame *frame = &backtrace->items[i];
			if (frame->site->module &&
			    is_near((struct cw_range){ frame->sp, frame->sp }, address))
				return true;
		}
	return false;
}

static bool is_data(const struct cw_report *report, const struct cw_dump *dump, uint64_t address)
{
	uint64_t all_ones = dump && dump->word == 4 ? UINT32_MAX : UINT64_MAX;

	if (address <= CW_ADDRESS_SLACK || all_ones - address <= CW_ADDRESS_SLACK ||
	    (dump && is_near_mapping(dump, address)))
		return false;
	CW_EACH (module, report->modules)
		if (is_near(module->range, address))
			return false;
	return !is_near_stack(report, address);
}

static void list_if_data(struct cw_report *report, const struct cw_dump *dump, uint64_t address)
{
	char text[sizeof("0x") + 16];

	if (!is_data(report, dump, address))
		return;
	snprintf(text, sizeof(text), "0x%" PRIx64, address);
	cw_report_add_private(report, CW_PRIVATE_MEMORY, cw_bytes_of(text));
}

struct cw_bytes cw_find_hex_number(const char *from, uint64_t *ret)
{
	for (; (from = strstr(from, "0x")); from++) {
		struct cw_bytes number = { (const uint8_t *)from,
					   2 + strspn(from + 2, "0123456789abcdefABCDEF") };
		struct cw_bytes digits = number;
		if (cw_take_number(&digits, 16, ret))
			return number;
	}
	return (struct cw_bytes){ 0 };
}

static void list_summary_numbers(struct cw_report *report, const struct cw_dump *dump)
{
	const char *summary = report->crash.summary;
	struct cw_bytes number;
	uint64_t address;

	for (const char *at = summary; at && (number = cw_find_hex_number(at, &address)).size;) {
		struct cw_bytes before = { (const uint8_t *)at,
					   (size_t)((const char *)number.data - at) };
		if (!cw_take_suffix(&before, " at offset "))
			list_if_data(report, dump, address);
		at = (const char *)number.data + number.size;
	}
}

void cw_find_private_numbers(struct cw_report *report, const struct cw_dump *dump)
{
	const struct cw_report_thread *crashed = cw_report_crashed_thread(report);

	if (report->crash.has_address)
		list_if_data(report, dump, report->crash.address);
	list_summary_numbers(report, dump);
	/* Only a register can be wild: the walker takes no caller that is not in code. */
	for (size_t i = 0; crashed && i < crashed->frames.count; i++) {
		const struct cw_frame *frame = &crashed->frames.items[i];
		if (i && !frame->interrupted && i + 1 < crashed->frames.count)
			continue;
		list_if_data(report, dump, frame->site->pc);
		list_if_data(report, dump, frame->sp);
	}
}
