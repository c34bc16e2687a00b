#include "runtimes/rust/merging.h"

#include "base/cursor.h"
#include "base/text.h"
#include "symbols/elf/linked_code.h"

enum {
	LONGEST_MERGED = 512, /* bytes; larger functions are hardly ever alike */
	/* How far away references are sought. Merging works within one unit, whose code is
	 * together. */
	SEARCH_REACH = 256 << 10,
	DECODING_REACH = 64 << 10,
	DISPLACEMENT_SIZE = 4,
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

/* Instructions of any length are slow to decode, but they end with the distance to their target. */
static size_t count_displacements(const struct cw_linked_code *code, struct cw_range range,
				  uint64_t target)
{
	struct cw_bytes bytes =
		cw_elf_first_bytes_at(code->file, range.start, (size_t)(range.end - range.start));
	size_t count = 0;
	uint32_t distance = (uint32_t)(target - range.start) - DISPLACEMENT_SIZE;

	for (size_t i = 0; i + DISPLACEMENT_SIZE <= bytes.size; i++, distance--)
		count += bytes.data[i] == (uint8_t)distance &&
			 cw_load(bytes.data + i, DISPLACEMENT_SIZE, false) == distance;
	return count;
}

static size_t count_references(const struct cw_linked_code *code, struct cw_range range,
			       uint64_t target)
{
	struct cw_insn insn;
	size_t count = 0;

	if (code->arch->code_alignment == 1)
		return count_displacements(code, range, target);
	for (uint64_t at = range.start; at < range.end;) {
		bool is_code = cw_linked_code_decode(code, at, &insn);
		count += is_code && insn.target == target &&
			 (cw_insn_is_direct(&insn, CW_FLOW_CALL) ||
			  cw_insn_is_direct(&insn, CW_FLOW_JUMP));
		at += is_code ? insn.size : code->arch->code_alignment;
	}
	return count;
}

/* Each of the merged functions was used somewhere. With no use in sight, pointers lead there. */
static bool has_one_use(const struct cw_linked_code *code, struct cw_range function)
{
	const struct cw_section *section = cw_linked_code_section(code, function.start);
	uint64_t reach = code->arch->code_alignment == 1 ? SEARCH_REACH : DECODING_REACH;

	if (!section || function.end > section->address + section->size)
		return false;

	struct cw_range before = {
		function.start - CW_MIN(reach, function.start - section->address), function.start
	};
	struct cw_range after = { function.end,
				  CW_MIN(function.end + reach, section->address + section->size) };
	return count_references(code, before, function.start) +
		       count_references(code, after, function.start) ==
	       1;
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
