#include "runtimes/rust/merging.h"

#include "base/text.h"
#include "symbols/elf/references.h"

enum {
	LONGEST_MERGED = 512, /* bytes; larger functions are hardly ever alike */
	SMALLEST_PAGE = 4096,
};

/* Its frames are on every stack, and what it merges are mostly instances of one generic function.
 */
static bool is_standard_library(const char *function)
{
	function += strspn(function, "<&");
	return cw_starts_with(function, "core::") || cw_starts_with(function, "std::") ||
	       cw_starts_with(function, "alloc::") || cw_starts_with(function, "__rustc::");
}

static bool makes_address_in(const struct cw_insn *insn, struct cw_range range)
{
	for (const struct cw_op *op = insn->ops; op < insn->ops + insn->op_count; op++) {
		uint64_t value = (uint64_t)op->constant;
		bool is_its_page = range.end - range.start > 1 &&
				   value == range.start - range.start % SMALLEST_PAGE;
		if (op->kind == CW_OP_SET && op->base == CW_NO_REG && op->index == CW_NO_REG &&
		    (cw_range_has(range, value) || is_its_page))
			return true;
	}
	return false;
}

/* Code that can panic refers to its own place in the source, so no other function's is the same. */
static bool refers_to_a_location(const struct cw_linked_code *code, struct cw_range function)
{
	const struct cw_section *section = cw_elf_section(code->file, ".data.rel.ro");
	struct cw_insn insn;

	for (uint64_t at = function.start;
	     section && at < function.end && cw_linked_code_decode(code, at, &insn);
	     at += insn.size)
		if (makes_address_in(&insn, (struct cw_range){ section->address,
							       section->address + section->size }))
			return true;
	return false;
}

/* Each of the merged functions was used somewhere. With no use in sight, pointers lead there. */
static bool has_one_use(const struct cw_linked_code *code, struct cw_range function)
{
	return cw_references_near(code, function, function.start).count == 1;
}

static bool is_rust_symbol(const char *symbol)
{
	const size_t hash_digits = 16;
	const char *hash = cw_starts_with(symbol, "_ZN") ? strstr(symbol, "17h") : NULL;

	for (; hash; hash = strstr(hash + 1, "17h"))
		if (strspn(hash + 3, "0123456789abcdef") == hash_digits &&
		    hash[3 + hash_digits] == 'E')
			return true;
	return cw_starts_with(symbol, "_R") && symbol[2] && strchr("CINMXY", symbol[2]);
}

static bool may_have_merged(struct cw_module_symbols *own, const struct cw_symbol_entry *entry)
{
	const char *symbol = cw_symbol_name(cw_module_table(own), entry);
	struct cw_range range = { entry->address, entry->address + entry->size };
	struct cw_linked_code code;

	if (entry->size > LONGEST_MERGED)
		return false;

	const char *function = cw_module_function_name(own, symbol);
	if (!function || is_standard_library(function) || !cw_linked_code_open(own, &code))
		return false;
	code.mode = entry->mode;
	return !refers_to_a_location(&code, range) && !has_one_use(&code, range);
}

const struct cw_symbol_provider cw_rust_symbols = {
	.is_mergeable = is_rust_symbol,
	.may_have_merged = may_have_merged,
};
