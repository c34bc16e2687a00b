#include "loaders/kernel/vmcoreinfo.h"

#include "base/text.h"
#include "base/text_scan.h"

struct cw_bytes cw_vmcoreinfo_text(struct cw_bytes info, const char *key)
{
	while (info.size) {
		struct cw_bytes line = cw_take_line(&info);
		if (cw_take_prefix(&line, key) && cw_take_prefix(&line, "="))
			return line;
	}
	return (struct cw_bytes){ 0 };
}

uint64_t cw_vmcoreinfo_number(struct cw_bytes info, const char *key)
{
	struct cw_bytes text = cw_vmcoreinfo_text(info, key);
	bool is_negative = cw_take_prefix(&text, "-");
	bool is_hex = cw_take_prefix(&text, "0x") || cw_starts_with(key, "SYMBOL") ||
		      strcmp(key, "KERNELOFFSET") == 0;
	uint64_t value;

	if (!cw_take_number(&text, is_hex ? 16 : 10, &value))
		return 0;
	return is_negative ? -value : value;
}
