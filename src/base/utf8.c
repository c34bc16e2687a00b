#include "base/utf8.h"

size_t cw_utf8_decode(struct cw_bytes text, uint32_t *ret)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = (size_t)__builtin_clz(~((uint32_t)text.data[0] << 24));

	*ret = text.data[0] & (0x7fu >> length);
	if (length == 0)
		return 1;
	if (length == 1 || length > CW_MIN(text.size, 4))
		return 0;
	for (size_t i = 1; i < length; i++) {
		if (!cw_is_utf8_continuation(text.data[i]))
			return 0;
		*ret = *ret << 6 | (text.data[i] & 0x3f);
	}

	bool is_surrogate = *ret >= 0xd800 && *ret <= 0xdfff;
	return *ret >= least[length] && *ret <= 0x10ffff && !is_surrogate ? length : 0;
}

bool cw_is_utf8(const char *text)
{
	uint32_t character;
	size_t length = 1;

	while (length && *text) {
		length = cw_utf8_next(text, &character);
		text += length;
	}
	return length;
}
