#include "loaders/io/file_kind.h"

#include "base/text_file.h"
#include "base/text_scan.h"

#include <elf.h>
#include <string.h>

static bool has_at(struct cw_bytes head, size_t offset, const char *magic)
{
	size_t size = strlen(magic);

	return head.size >= offset + size && memcmp(head.data + offset, magic, size) == 0;
}

static bool has_nul(struct cw_bytes head)
{
	return memchr(head.data, '\0', CW_MIN(head.size, CW_HEAD_SIZE)) != NULL;
}

static bool is_compressed(struct cw_bytes head)
{
	return has_at(head, 0, "\x28\xb5\x2f\xfd") ||
	       has_at(head, 0,
		      "\xfd"
		      "7zXZ") ||
	       has_at(head, 0, "\x04\x22\x4d\x18") || has_at(head, 0, "\x02\x21\x4c\x18") ||
	       has_at(head, 1, "\x2a\x4d\x18") /* a skippable frame of zstd or lz4 */ ||
	       has_at(head, 0, "BZh");
}

static bool is_apport_report(struct cw_bytes head)
{
	return has_at(cw_trimmed(cw_skip_byte_order_mark(head)), 0, "ProblemType: ");
}

enum cw_file_kind cw_file_kind(struct cw_bytes head)
{
	if (has_at(head, 0, ELFMAG))
		return CW_FILE_ELF;
	/* A tar archive starts with a name, which may look like anything below. */
	if ((has_at(head, 257, "ustar") && has_nul(head)) || has_at(head, 0, "PK\3\4"))
		return CW_FILE_ARCHIVE;
	if (has_at(head, 0, "MDMP") || has_at(head, 0, "PMDM"))
		return CW_FILE_MINIDUMP;
	if (has_at(head, 0, "KDUMP   ") || (has_at(head, 0, "makedumpfile") && has_nul(head)))
		return CW_FILE_KDUMP;
	if (has_at(head, 0, "\x1f\x8b"))
		return CW_FILE_GZIP;
	if (is_compressed(head))
		return CW_FILE_COMPRESSED;
	if (is_apport_report(head))
		return CW_FILE_APPORT;
	return head.size && (cw_is_utf16(head) || !has_nul(head)) ? CW_FILE_TEXT : CW_FILE_OTHER;
}

/* As ASCII reads in UTF-16 of either byte order. */
static bool has_alternate_nuls(struct cw_bytes head)
{
	for (size_t i = 0; i + 1 < CW_MIN(head.size, 32); i++)
		if (!head.data[i] == !head.data[i + 1])
			return false;
	return head.size > 1;
}

const char *cw_describe_file(struct cw_bytes head)
{
	static const struct {
		size_t offset;
		const char *magic, *description;
	} kinds[] = {
		{ 0, ELFMAG, "an ELF file" },
		{ 0, "MDMP", "a minidump" },
		{ 0, "PK\5\6", "an empty zip archive" },
		{ 0, "Rar!", "a RAR archive" },
		{ 0, "7z\xbc\xaf", "a 7-Zip archive" },
		{ 0, "!<arch>\n", "a static library or a Debian package" },
		{ 0, "\xcf\xfa\xed\xfe", "a macOS file" },
		{ 0, "MZ\x90", "a Windows program" },
		{ 0, "PAGEDU", "a Windows kernel's dump" },
		{ 0, "KDUMP   ", "a kernel's dump" },
		{ 0, "makedumpfile", "a kernel's dump" },
		{ 0, "#!", "a script" },
	};

	if (!head.size)
		return "empty";
	for (size_t i = 0; i < CW_COUNT(kinds); i++)
		if (has_at(head, kinds[i].offset, kinds[i].magic))
			return kinds[i].description;
	if (cw_is_utf16(head))
		return "UTF-16 text";
	if (has_alternate_nuls(head))
		return "UTF-16 text with no byte-order mark; save it as UTF-8";
	return has_nul(head) ? "data of an unknown kind" : "text";
}
