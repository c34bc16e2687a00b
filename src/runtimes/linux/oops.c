#include "runtimes/linux/oops.h"

#include <inttypes.h>
#include <string.h>

/* The first whose text is in the oops counts. */
static const struct fault {
	const char *text;
	enum cw_crash_kind kind;
	const char *summary; /* NULL for a bad access, whose line ends with its address */
} faults[] = {
	{ "stack guard page", CW_CRASH_STACK_OVERFLOW, "stack overflow" },
	{ "kernel NULL pointer dereference", CW_CRASH_NULL_POINTER },
	{ "unable to handle page fault for address", CW_CRASH_UNMAPPED_ADDRESS },
	{ "kernel paging request", CW_CRASH_UNMAPPED_ADDRESS },
	{ "kernel write to read-only memory", CW_CRASH_READ_ONLY_WRITE },
	{ "kernel read from unreadable memory", CW_CRASH_PROTECTED_MEMORY },
	{ "kernel access to user memory", CW_CRASH_PROTECTED_MEMORY },
	{ "kernel execute from non-executable memory", CW_CRASH_PROTECTED_MEMORY },
	{ "kernel execution of user memory", CW_CRASH_PROTECTED_MEMORY },
	{ "probably for non-canonical address", CW_CRASH_NON_CANONICAL_ADDRESS },
	{ "general protection fault", CW_CRASH_SEGMENTATION_FAULT, "general protection fault" },
	{ "stack segment: ", CW_CRASH_SEGMENTATION_FAULT, "stack segment fault" },
	{ "divide error", CW_CRASH_DIVISION_BY_ZERO, "division by zero, or one that overflows" },
	{ "Kernel BUG at", CW_CRASH_KERNEL_BUG, "BUG()" },
	{ "Oops - BUG", CW_CRASH_KERNEL_BUG, "BUG()" },
	{ "invalid opcode", CW_CRASH_ILLEGAL_INSTRUCTION, "illegal instruction" },
	{ "Undefined instruction", CW_CRASH_ILLEGAL_INSTRUCTION, "illegal instruction" },
};

static void explain_access(struct cw_evidence *evidence, struct cw_log_span oops,
			   enum cw_crash_kind kind, const char *line)
{
	const char *digits = strstr(line, "address");
	bool is_fetch = cw_find_line(oops, "instruction fetch") || cw_find_line(oops, "IABT");
	bool is_write = cw_find_line(oops, "supervisor write") || cw_find_line(oops, "WnR = 1");
	bool is_read = cw_find_line(oops, "supervisor read") || cw_find_line(oops, "WnR = 0");
	const char *verb = is_write ? "write" : is_read ? "read" : "access";
	uint64_t address = digits ? strtoull(digits + strcspn(digits, " "), NULL, 16) : 0;

	evidence->crash->has_address = digits != NULL;
	evidence->crash->address = address;
	if (kind == CW_CRASH_UNMAPPED_ADDRESS && cw_find_line(oops, "permissions violation"))
		kind = is_write && (address & CW_BIT(63)) ? CW_CRASH_READ_ONLY_WRITE
							  : CW_CRASH_PROTECTED_MEMORY;

	if (is_fetch && kind == CW_CRASH_NULL_POINTER)
		cw_conclude(evidence, CW_CRASH_NULL_CALL, "call through a null pointer");
	else if (is_fetch)
		cw_conclude(evidence, CW_CRASH_BAD_JUMP, "jump to 0x%" PRIx64 ", which is not code",
			    address);
	else if (kind == CW_CRASH_NULL_POINTER && address)
		cw_conclude(evidence, kind, "%s through a null pointer, at offset 0x%" PRIx64, verb,
			    address);
	else if (kind == CW_CRASH_NULL_POINTER)
		cw_conclude(evidence, kind, "%s through a null pointer", verb);
	else
		cw_conclude(evidence, kind, "%s at 0x%" PRIx64 ", which is %s", verb, address,
			    kind == CW_CRASH_UNMAPPED_ADDRESS        ? "not mapped"
			    : kind == CW_CRASH_READ_ONLY_WRITE       ? "read-only"
			    : kind == CW_CRASH_NON_CANONICAL_ADDRESS ? "no valid address"
								     : "protected");
}

void cw_explain_oops(struct cw_evidence *evidence, struct cw_log_span oops)
{
	const char *header = oops.kernel->log.items[oops.end - 1].text;

	for (const struct fault *fault = faults; fault < faults + CW_COUNT(faults); fault++) {
		const char *line = cw_find_line(oops, fault->text);

		if (!line)
			continue;
		cw_set_message(evidence, line);
		if (fault->summary)
			cw_conclude(evidence, fault->kind, "%s", fault->summary);
		else
			explain_access(evidence, oops, fault->kind, line);
		return;
	}
	cw_set_message(evidence, header);
	cw_conclude(evidence, CW_CRASH_KERNEL_PANIC, "an oops of an unknown kind");
}
