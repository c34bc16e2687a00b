#include "unwinders/tables/cfi_entry.h"

#include <dwarf.h>

uint64_t cw_cfi_take_pointer(const struct cw_cfi_section *section, struct cw_cursor *cursor,
			     unsigned encoding)
{
	uint64_t base = 0, value = 0;
	unsigned form = encoding & 0x0f;

	switch (encoding & 0x70) {
	case DW_EH_PE_pcrel:
		base = section->address + cursor->pos;
		break;
	case DW_EH_PE_datarel: /* only .eh_frame_hdr uses it, and means its own start */
		base = section->address;
		break;
	case DW_EH_PE_aligned:
		cw_take_bytes(cursor, -(section->address + cursor->pos) % section->word);
		break;
	}

	if (form == DW_EH_PE_absptr || form == DW_EH_PE_signed)
		value = cw_take(cursor, section->word);
	else if (form == DW_EH_PE_uleb128)
		value = cw_take_uleb(cursor);
	else if (form == DW_EH_PE_sleb128)
		value = (uint64_t)cw_take_sleb(cursor);
	else if (form >= DW_EH_PE_udata2 && form <= DW_EH_PE_udata8)
		value = cw_take(cursor, (size_t)2 << (form - DW_EH_PE_udata2));
	else if (form >= DW_EH_PE_sdata2 && form <= DW_EH_PE_sdata8)
		value = (uint64_t)cw_take_signed(cursor, (size_t)2 << (form - DW_EH_PE_sdata2));
	else
		cursor->failed = true;
	return section->word == 4 ? (uint32_t)(base + value) : base + value;
}

struct record {
	struct cw_cursor body; /* after the id, and ending with the record */
	bool is_cie;
	uint64_t cie_offset;
};

static struct record open_record(const struct cw_cfi_section *section, uint64_t offset)
{
	struct record record = { .body = cw_cursor_over(section->bytes, section->big_endian) };
	struct cw_cursor *body = &record.body;
	uint64_t length = cw_take_at(body, offset, 4);
	size_t id_size = 4;

	if (length == UINT32_MAX) {
		length = cw_take(body, 8);
		id_size = section->is_debug_frame ? 8 : 4;
	}
	if (length > cw_cursor_left(body))
		body->failed = true;
	else
		body->size = body->pos + (size_t)length;

	size_t id_offset = body->pos;
	uint64_t id = cw_take(body, id_size);
	record.is_cie = id == (section->is_debug_frame ? CW_BITS(0, id_size * 8 - 1) : 0);
	record.cie_offset = section->is_debug_frame ? id : id_offset - id;
	return record;
}

size_t cw_cfi_next_record(const struct cw_cfi_section *section, size_t offset)
{
	struct record record = open_record(section, offset);

	if (!record.body.failed)
		return record.body.size;
	/* An empty record ends .eh_frame, but is only padding in .debug_frame. */
	return section->is_debug_frame && record.body.size == offset + 4 ? offset + 4 : 0;
}

static void read_augmentation(const struct cw_cfi_section *section, const char *letters,
			      struct cw_cursor *cursor, struct cw_fde *fde)
{
	uint64_t size = cw_take_uleb(cursor);
	struct cw_cursor data = *cursor;

	cw_take_bytes(cursor, size);
	for (; *letters; letters++) {
		if (*letters == 'R')
			fde->pointer_encoding = (uint8_t)cw_take(&data, 1);
		else if (*letters == 'L')
			cw_take(&data, 1);
		else if (*letters == 'P')
			cw_cfi_take_pointer(section, &data, (unsigned)cw_take(&data, 1));
		else if (*letters == 'S')
			fde->is_signal_frame = true;
	}
}

static bool read_cie(const struct cw_cfi_section *section, uint64_t offset, struct cw_fde *fde,
		     bool *ret_augmented)
{
	struct record record = open_record(section, offset);
	struct cw_cursor *body = &record.body;
	uint64_t version = cw_take(body, 1);
	const char *augmentation = cw_take_string(body);

	if (!record.is_cie || (version != 1 && version != 3 && version != 4))
		return false;
	if (version == 4)
		cw_take(body, 2); /* the sizes of an address and a segment selector */
	fde->code_factor = cw_take_uleb(body);
	fde->data_factor = cw_take_sleb(body);
	fde->return_column = version == 1 ? cw_take(body, 1) : cw_take_uleb(body);

	*ret_augmented = augmentation[0] == 'z';
	if (*ret_augmented)
		read_augmentation(section, augmentation + 1, body, fde);
	else if (strcmp(augmentation, "S") == 0)
		fde->is_signal_frame = true;
	else if (augmentation[0])
		return false;
	fde->common_program = *body;
	return !body->failed;
}

bool cw_cfi_read_fde(const struct cw_cfi_section *section, uint64_t offset, struct cw_fde *ret)
{
	struct record record = open_record(section, offset);
	struct cw_cursor *body = &record.body;
	struct cw_fde fde = { 0 };
	bool augmented;

	if (body->failed || record.is_cie ||
	    !read_cie(section, record.cie_offset, &fde, &augmented))
		return false;
	fde.range.start = cw_cfi_take_pointer(section, body, fde.pointer_encoding);
	fde.range.end =
		fde.range.start + cw_cfi_take_pointer(section, body, fde.pointer_encoding & 0x0f);
	if (augmented)
		cw_take_bytes(body, cw_take_uleb(body));
	fde.program = *body;
	if (body->failed)
		return false;
	*ret = fde;
	return true;
}
