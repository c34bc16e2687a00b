#include "unwinders/tables/breakpad_cfi.h"

#include "base/text_scan.h"

enum {
	MAX_OPERANDS = 8
};

/* An expression under way. A number is a CW_VALUE with no base. */
struct operands {
	struct cw_location items[MAX_OPERANDS];
	size_t count;
	bool failed;
};

struct reading {
	const struct cw_arch *arch;
	struct cw_rule *rule;
	bool has_return_address;
};

static unsigned register_named(const struct cw_arch *arch, struct cw_bytes name)
{
	uint64_t number;

	cw_take_prefix(&name, "$");
	for (unsigned reg = 0; reg < arch->register_count; reg++)
		if (cw_bytes_are(name, arch->registers[reg].name))
			return reg;
	if (cw_bytes_are(name, "sp"))
		return arch->sp;
	if (cw_bytes_are(name, "fp"))
		return arch->fp;
	if (cw_bytes_are(name, "lr") || cw_bytes_are(name, "ra"))
		return arch->link;
	if ((cw_take_prefix(&name, "r") || cw_take_prefix(&name, "x")) &&
	    cw_take_number(&name, 10, &number))
		return cw_arch_dwarf_register(arch, number);
	return CW_NO_REG;
}

static bool is_number(const struct cw_location *operand)
{
	return operand->kind == CW_VALUE && operand->base == CW_NO_REG;
}

static bool add(struct operands *stack, int sign)
{
	if (stack->count < 2)
		return false;

	struct cw_location right = stack->items[--stack->count];
	struct cw_location *left = &stack->items[stack->count - 1];
	if (sign > 0 && is_number(left)) {
		struct cw_location number = *left;
		*left = right;
		right = number;
	}
	if (!is_number(&right))
		return false;
	if (left->kind == CW_SAVED_AT)
		return !__builtin_add_overflow(left->addend, sign * right.offset, &left->addend);
	return !__builtin_add_overflow(left->offset, sign * right.offset, &left->offset);
}

static bool dereference(struct operands *stack)
{
	struct cw_location *top = stack->count ? &stack->items[stack->count - 1] : NULL;

	if (!top || top->kind != CW_VALUE || is_number(top))
		return false;
	top->kind = CW_SAVED_AT;
	return true;
}

static bool push(const struct cw_arch *arch, struct operands *stack, struct cw_bytes word)
{
	struct cw_location operand = { .kind = CW_VALUE, .base = CW_NO_REG };
	bool is_negative = cw_take_prefix(&word, "-");
	uint64_t number;

	if (cw_take_number(&word, 10, &number))
		operand.offset = cw_sign_extend(is_negative ? -number : number, arch->word * 8U);
	else if (cw_bytes_are(word, ".undef"))
		operand.kind = CW_UNDEFINED;
	else if (cw_bytes_are(word, ".cfa"))
		operand.base = CW_CFA;
	else if ((operand.base = (uint8_t)register_named(arch, word)) == CW_NO_REG)
		return false;
	if (stack->count == MAX_OPERANDS || operand.offset == INT64_MIN ||
	    (is_negative && !is_number(&operand)))
		return false;
	stack->items[stack->count++] = operand;
	return true;
}

static bool evaluate(const struct cw_arch *arch, struct operands *stack, struct cw_bytes word)
{
	if (cw_bytes_are(word, "+"))
		return add(stack, 1);
	if (cw_bytes_are(word, "-"))
		return add(stack, -1);
	if (cw_bytes_are(word, "^"))
		return dereference(stack);
	return push(arch, stack, word);
}

/* A register whose rule cannot be read is only unknown; the CFA and the pc are not optional. */
static bool assign(struct reading *reading, struct cw_bytes target, const struct operands *stack)
{
	bool is_whole = !stack->failed && stack->count == 1 && !is_number(&stack->items[0]);
	struct cw_location value = is_whole ? stack->items[0] : (struct cw_location){ 0 };
	struct cw_rule *rule = reading->rule;

	if (cw_bytes_are(target, ".cfa")) {
		rule->cfa = value;
		return value.kind != CW_UNDEFINED && value.base != CW_CFA;
	}
	if (cw_bytes_are(target, ".ra")) {
		rule->return_address = value;
		reading->has_return_address = true;
		return is_whole;
	}

	unsigned reg = register_named(reading->arch, target);
	if (reg != CW_NO_REG && reg != reading->arch->pc)
		cw_rule_set(rule, reg, value);
	return true;
}

static bool read_rules(void *context, struct cw_bytes text)
{
	struct reading *reading = context;
	struct cw_bytes target = cw_take_word(&text);

	if (!cw_take_suffix(&target, ":"))
		return false;
	for (struct operands stack = { 0 };;) {
		struct cw_bytes word = cw_take_word(&text);
		bool is_end = !word.size;

		if (!is_end && !cw_take_suffix(&word, ":")) {
			stack.failed = stack.failed || !evaluate(reading->arch, &stack, word);
			continue;
		}
		if (!assign(reading, target, &stack))
			return false;
		if (is_end)
			return true;
		target = word;
		stack = (struct operands){ 0 };
	}
}

bool cw_breakpad_cfi_at(const struct cw_breakpad *file, const struct cw_arch *arch,
			uint64_t address, struct cw_rule *rule)
{
	struct cw_rule found = { .same = arch->callee_saved };
	struct reading reading = { .arch = arch, .rule = &found };

	if (!cw_breakpad_visit_cfi(file, address, read_rules, &reading) ||
	    found.cfa.kind == CW_UNDEFINED)
		return false;
	if (!reading.has_return_address && arch->link != CW_NO_REG)
		found.return_address = found.described & CW_BIT(arch->link)
					       ? found.regs[arch->link]
					       : (struct cw_location){ CW_VALUE, arch->link };
	found.is_outermost = found.return_address.kind == CW_UNDEFINED;
	*rule = found;
	return true;
}

bool cw_breakpad_rule(struct cw_unwinder *unwinder, struct cw_module *module, uint64_t address,
		      struct cw_rule *rule)
{
	const struct cw_breakpad *file = cw_symbols_breakpad(unwinder->symbols, module);
	struct cw_symbol symbol;

	if (!file || !cw_breakpad_cfi_at(file, unwinder->arch, address, rule))
		return false;
	if (cw_symbols_at(unwinder->symbols, address, &symbol))
		rule->function = symbol.range.start;
	return true;
}
