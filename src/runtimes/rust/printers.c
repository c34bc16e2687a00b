/* How Rust's types read. */
#include "runtimes/rust/printers.h"

#include <string.h>

static bool print_str(struct cw_printing *printing, struct cw_typed_value str)
{
	return !strcmp(cw_type_name(str.type), "&str") &&
	       cw_print_counted_string(printing, cw_member(str, "data_ptr"),
				       cw_member(str, "length"));
}

const struct cw_printer cw_rust_printers[] = {
	{ "&str", print_str },
	{ 0 },
};
