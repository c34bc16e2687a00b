#include "unit.h"

#include "base/text_scan.h"
#include "base/utf8.h"

TEST(utf8_characters_of_each_length_are_decoded)
{
	uint32_t character;

	CU_ASSERT(cw_utf8_decode(cw_bytes_of("a"), &character) == 1 && character == 'a');
	CU_ASSERT(cw_utf8_next("\u00e9!", &character) == 2 && character == 0xe9);
	CU_ASSERT(cw_utf8_next("\u20ac", &character) == 3 && character == 0x20ac);
	CU_ASSERT(cw_utf8_next("\U0001f600", &character) == 4 && character == 0x1f600);
	CU_ASSERT(cw_is_utf8("") && cw_is_utf8("caf\u00e9"));
}

TEST(invalid_utf8_is_refused)
{
	uint32_t character;

	CU_ASSERT_FALSE(cw_is_utf8("a\x80"));            /* a stray continuation */
	CU_ASSERT_FALSE(cw_is_utf8("\xe2\x82"));         /* cut short */
	CU_ASSERT_FALSE(cw_is_utf8("\xc0\xaf"));         /* overlong */
	CU_ASSERT_FALSE(cw_is_utf8("\xed\xa0\x80"));     /* a surrogate */
	CU_ASSERT_FALSE(cw_is_utf8("\xf4\x90\x80\x80")); /* beyond U+10FFFF */
	CU_ASSERT_FALSE(
		cw_utf8_decode((struct cw_bytes){ (const uint8_t *)"\u20ac", 2 }, &character));
}
