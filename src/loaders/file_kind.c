#include "loaders/file_kind.h"

#include <elf.h>
#include <string.h>

static bool has_at(struct cw_bytes head, size_t offset, const char *magic)
{
	size_t size = strlen(magic);

	return head.size >= offset + size && memcmp(head.data + offset, magic, size) == 0;
}

enum cw_file_kind cw_file_kind(struct cw_bytes head)
{
	if (has_at(head, 0, ELFMAG))
		return CW_FILE_ELF;
	if (has_at(head, 0, "MDMP") || has_at(head, 0, "PMDM"))
		return CW_FILE_MINIDUMP;
	return CW_FILE_OTHER;
}

static bool is_text(struct cw_bytes head)
{
	for (size_t i = 0; i < head.size; i++)
		if (head.data[i] < '\a')
			return false;
	return true;
}

const char *cw_describe_file(struct cw_bytes head)
{
	static const struct {
		size_t offset;
		const char *magic, *description;
	} kinds[] = {
		{ 257, "ustar", "a tar archive" },
		{ 0, "PK\3\4", "a zip archive" },
		{ 0, "7z\xbc\xaf", "a 7-Zip archive" },
		{ 0, "!<arch>\n", "a static library or a Debian package" },
		{ 0, "\xcf\xfa\xed\xfe", "a macOS file" },
		{ 0, "MZ\x90", "a Windows program" },
		{ 0, "PAGEDU", "a Windows kernel's dump" },
		{ 0, "KDUMP   ", "a kernel's dump" },
		{ 0, "makedumpfile", "a kernel's dump" },
		{ 0, "ProblemType: ", "an Apport report; apport-unpack extracts its core" },
		{ 0, "#!", "a script" },
	};

	if (!head.size)
		return "empty";
	for (size_t i = 0; i < CW_COUNT(kinds); i++)
		if (has_at(head, kinds[i].offset, kinds[i].magic))
			return kinds[i].description;
	return is_text(head) ? "text" : "data of an unknown kind";
}
