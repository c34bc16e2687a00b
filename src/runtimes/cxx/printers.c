/* How the types of libstdc++ read. */
#include "runtimes/cxx/printers.h"

static bool print_string(struct cw_printing *printing, struct cw_typed_value string)
{
	struct cw_typed_value holder = cw_member(string, "_M_dataplus"),
			      text = cw_member(holder, "_M_p");
	struct cw_typed_value length = cw_member(string, "_M_string_length");

	/* Clang may only declare the holder's type. If it is one word long, that is the pointer. */
	if (!cw_is_void(holder) && cw_is_void(text) &&
	    length.place.address - holder.place.address == cw_type_size(length.type)) {
		text = holder;
		text.type = length.type;
	}
	return cw_print_counted_string(printing, text, length);
}

const struct cw_printer cw_cxx_printers[] = {
	{ "basic_string<char,", print_string },
	{ 0 },
};
