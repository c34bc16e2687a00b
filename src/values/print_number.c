#include "values/print_number.h"

#include "arch/floats.h"
#include "base/cursor.h"
#include "values/literals.h"

enum {
	MAX_SIZE = 32,
	EXTENDED_SIZE = 10,
};

static bool print_enumerator(FILE *out, struct cw_type type, uint64_t value, uint64_t mask)
{
	CW_EACH_MEMBER(enumerator, type)
	{
		if (!((enumerator.constant ^ value) & mask) && enumerator.name) {
			fputs(enumerator.name, out);
			return true;
		}
	}
	return false;
}

/* An enumeration of flags has only single bits, and perhaps 0. */
static bool print_flags(FILE *out, struct cw_type type, uint64_t value)
{
	uint64_t all = 0;

	CW_EACH_MEMBER(flag, type)
	{
		if (flag.constant & (flag.constant - 1))
			return false;
		all |= flag.constant;
	}
	if (!value || (value & ~all))
		return false;
	for (; value; value &= value - 1) {
		print_enumerator(out, type, value & -value, UINT64_MAX);
		fputs(value & (value - 1) ? " | " : "", out);
	}
	return true;
}

static bool print_bytes(FILE *out, const struct cw_dump *dump, struct cw_type type,
			struct cw_bytes bytes)
{
	uint64_t value =
		bytes.size <= 8 ? cw_load(bytes.data, bytes.size, dump->big_endian) : UINT64_MAX;
	enum cw_encoding encoding = cw_type_encoding(type);
	bool is_long_double = !strstr(cw_type_name(type), "128");
	size_t half = bytes.size / 2;

	if (cw_type_kind(type) == CW_TYPE_ENUM && bytes.size <= 8 &&
	    (print_enumerator(out, type, value, CW_BITS(0, bytes.size * 8 - 1)) ||
	     print_flags(out, type, value)))
		return true;
	if (encoding == CW_ENCODING_FLOAT)
		return cw_write_float(out, dump, bytes, is_long_double);
	if (encoding == CW_ENCODING_COMPLEX) {
		for (size_t i = 0; i < 2; i++) {
			if (!cw_write_float(out, dump,
					    (struct cw_bytes){ bytes.data + i * half, half },
					    is_long_double))
				fputs("<unavailable>", out);
			fputs(i ? "i" : " + ", out);
		}
	} else if (encoding == CW_ENCODING_BOOLEAN && value <= 1) {
		fputs(value ? "true" : "false", out);
	} else if (cw_type_is_char(type)) {
		cw_write_quoted(out, (struct cw_bytes){ &(uint8_t){ (uint8_t)value }, 1 }, '\'');
	} else if (bytes.size <= 16 && encoding != CW_ENCODING_OTHER) {
		cw_write_integer(out, bytes, dump->big_endian, encoding == CW_ENCODING_SIGNED);
	} else {
		return false;
	}
	return true;
}

enum cw_presence cw_print_number(FILE *out, struct cw_typed_value value)
{
	const struct cw_dump *dump = value.context->space->dump;
	uint64_t size = value.place.bits ? 8 : cw_type_size(value.type);
	uint8_t bytes[MAX_SIZE] = { 0 };
	/* A location may leave out the padding. */
	bool is_extended = size > EXTENDED_SIZE &&
			   !strcmp(cw_type_name(value.type), "long double") &&
			   dump->arch->long_double == CW_LONG_DOUBLE_EXTENDED;

	if (!size || size > sizeof(bytes))
		return CW_UNAVAILABLE;
	enum cw_presence presence = cw_read_value(value, bytes, is_extended ? EXTENDED_SIZE : size);
	if (presence == CW_PRESENT &&
	    !print_bytes(out, dump, value.type, (struct cw_bytes){ bytes, size }))
		return CW_UNAVAILABLE;
	return presence;
}
