#include "loaders/kernel/variables.h"

#include "base/cursor.h"
#include "dump/limits.h"
#include "loaders/kernel/vmcoreinfo.h"

static bool read_btf_at(struct cw_kernel_reader *reader, uint64_t address)
{
	struct cw_dump *dump = reader->dump;
	uint8_t header[CW_BTF_HEADER_SIZE];
	struct cw_bytes head = { header, cw_dump_read(dump, address, header, sizeof(header)) };
	uint64_t size = cw_btf_whole_size(head, dump->big_endian);
	const uint8_t *bytes = size ? cw_kernel_copy(dump, address, size, &reader->scratch) : NULL;

	return bytes && cw_btf_parse(&reader->btf, (struct cw_bytes){ bytes, (size_t)size },
				     dump->big_endian);
}

/* The linker script puts the export table after kallsyms, and BTF after that. */
static bool search_read_only_data(struct cw_kernel_reader *reader)
{
	struct cw_dump *dump = reader->dump;
	uint64_t start = cw_vmcoreinfo_number(reader->info, "SYMBOL(kallsyms_token_index)") &
			 -(uint64_t)CW_KERNEL_PAGE;
	uint64_t end = cw_kernel_address(reader->kernel, "_sinittext");
	uint8_t page[CW_KERNEL_PAGE + CW_BTF_HEADER_SIZE];
	unsigned attempts_left = 4;

	for (uint64_t at = start; at < end && at - start < CW_MAX_KERNEL_TABLE_SIZE;
	     at += CW_KERNEL_PAGE) {
		size_t size = cw_dump_read(dump, at, page, sizeof(page));

		for (size_t i = 0; i < CW_MIN(size, CW_KERNEL_PAGE); i++) {
			if (page[i + 2 < size ? i + 2 : i] != 1 || /* the version */
			    !cw_btf_whole_size((struct cw_bytes){ page + i, size - i },
					       dump->big_endian))
				continue;
			if (!attempts_left--)
				return false;
			if (!read_btf_at(reader, at + i))
				continue;
			reader->exports.data =
				cw_kernel_copy(dump, start, at + i - start, &reader->scratch);
			reader->exports.size = reader->exports.data ? (size_t)(at + i - start) : 0;
			reader->exports_address = start;
			return true;
		}
		if (size < CW_KERNEL_PAGE)
			break;
	}
	return false;
}

bool cw_read_kernel_types(struct cw_kernel_reader *reader)
{
	if (!cw_kernel_address(reader->kernel, "init_task"))
		return search_read_only_data(reader);
	return read_btf_at(reader, cw_kernel_address(reader->kernel, "__start_BTF"));
}

/* An entry begins with two offsets, each from its own place: to the symbol, and to its name. */
static uint64_t find_export(const struct cw_kernel_reader *reader, const char *name)
{
	struct cw_bytes data = reader->exports;
	bool big_endian = reader->dump->big_endian;
	size_t size = strlen(name) + 1;

	for (size_t at = 4; at + 4 <= data.size; at += 4) {
		uint64_t text = at + cw_load(data.data + at, 4, big_endian);
		if (text + size > data.size || data.data[text] != (uint8_t)name[0] ||
		    memcmp(data.data + text, name, size) != 0)
			continue;
		return reader->exports_address + at - 4 +
		       (uint64_t)cw_sign_extend(cw_load(data.data + at - 4, 4, big_endian), 32);
	}
	return 0;
}

uint64_t cw_kernel_variable(const struct cw_kernel_reader *reader, const char *name)
{
	return reader->exports.size ? find_export(reader, name)
				    : cw_kernel_address(reader->kernel, name);
}
