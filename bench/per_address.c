/*
 * Compares the rule that code analysis derives, with no tables and no symbols, with the compiler's
 * CFI, at the call sites or the instructions of one ELF file of any architecture.
 */
#include "code/derive.h"
#include "code/literals.h"
#include "code/reach.h"
#include "runtimes/providers.h"
#include "unwinders/tables/cfi.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

enum grade {
	RIGHT,
	WRONG,
	NO_ANSWER,
	UNDECIDED, /* the two use different registers, and their relation is not known */
	GRADES,
};

struct bench {
	struct cw_space *space;
	struct cw_symbols *symbols;
	struct cw_unwinder *unwinder; /* for the CFI */
	struct cw_code_context *code; /* with no symbols */
	bool every_insn, verbose;
	uint64_t sample, only, seen;
	uint64_t counts[GRADES], wrong_registers;
};

static bool same_location(const struct cw_location *a, const struct cw_location *b)
{
	return a->kind == b->kind && a->base == b->base && a->offset == b->offset &&
	       a->addend == b->addend;
}

/* A location's value, in terms of the registers at the function's entry. */
static bool evaluate(const struct cw_state *state, const struct cw_rule *rule,
		     const struct cw_location *location, struct cw_value *ret)
{
	if (location->kind != CW_VALUE && location->kind != CW_SAVED_AT)
		return false;
	if (location->base != CW_CFA)
		*ret = state->regs[location->base];
	else if (!evaluate(state, rule, &rule->cfa, ret))
		return false;
	*ret = cw_value_plus(*ret, location->offset);
	if (location->kind == CW_VALUE)
		return true;

	const struct cw_slot *slot = cw_state_slot(state, *ret);
	/* A slot that the function never wrote is known by its address. */
	*ret = slot ? cw_value_plus(slot->value, location->addend)
		    : (struct cw_value){ ret->offset, ~ret->atom };
	return true;
}

static enum grade compare_in_state(const struct cw_arch *arch, const struct cw_state *state,
				   const struct cw_rule *truth, const struct cw_rule *rule)
{
	struct cw_value entry_cfa =
		cw_value_plus(cw_initial(arch->sp), arch->call_push + arch->cfa_offset);
	struct cw_value cfa[2], pc[2];

	if (!evaluate(state, truth, &truth->cfa, &cfa[0]) ||
	    !evaluate(state, rule, &rule->cfa, &cfa[1]) ||
	    !evaluate(state, truth, &truth->return_address, &pc[0]) ||
	    !evaluate(state, rule, &rule->return_address, &pc[1]))
		return UNDECIDED;
	/* The state counts only where the CFI confirms it: the FDE may be that of a cold part. */
	if (!cw_value_equal(cfa[0], entry_cfa) ||
	    (cfa[1].atom != entry_cfa.atom && rule->cfa.kind == CW_SAVED_AT))
		return UNDECIDED;
	return cw_value_equal(cfa[0], cfa[1]) && cw_value_equal(pc[0], pc[1]) ? RIGHT : WRONG;
}

/* Whether the rule fetches sp and the return address from the very slots that the CFI names. */
static bool reloads_sp(const struct cw_arch *arch, const struct cw_rule *truth,
		       const struct cw_rule *rule)
{
	struct cw_location sp = truth->regs[arch->sp], pc = truth->return_address;

	if (!(truth->described & CW_BIT(arch->sp)) || sp.base != CW_CFA || pc.base != CW_CFA)
		return false;
	sp.base = pc.base = truth->cfa.base;
	sp.offset += truth->cfa.offset;
	sp.addend = arch->cfa_offset;
	pc.offset += truth->cfa.offset;
	return same_location(&sp, &rule->cfa) && same_location(&pc, &rule->return_address);
}

/* Rules that differ in form may still agree: sp + 32 and fp + 16, say. */
static enum grade compare(struct bench *bench, struct cw_goal goal, uint64_t entry,
			  const struct cw_rule *truth, const struct cw_rule *rule)
{
	bool same_cfa = same_location(&truth->cfa, &rule->cfa);
	bool same_form = truth->cfa.kind == rule->cfa.kind && truth->cfa.base == rule->cfa.base;
	const struct cw_location *pc = &rule->return_address;

	if ((same_cfa && same_location(&truth->return_address, pc)) ||
	    reloads_sp(bench->code->arch, truth, rule))
		return RIGHT;
	if (same_form &&
	    (!same_cfa || (pc->kind == truth->return_address.kind && pc->base == CW_CFA)))
		return WRONG;

	struct cw_approach approach = { .code = bench->code, .goal = goal };
	enum grade grade = UNDECIDED;
	if (cw_code_begin(bench->code) && cw_approach_from_entry(&approach, entry) == CW_REACHED)
		grade = compare_in_state(bench->code->arch, &approach.arrival.state, truth, rule);
	/* Nothing jumps to a landing pad, but it has the frame of its function's body. */
	for (size_t i = 0; grade == UNDECIDED && i < CW_COUNT(approach.bodies); i++)
		if (approach.bodies[i].path)
			grade = compare_in_state(bench->code->arch, &approach.bodies[i].path->state,
						 truth, rule);
	cw_approach_deinit(&approach);
	return grade;
}

/* At a call, a register that the CFI has in a slot must not be claimed to be anywhere else. */
static bool misplaces_register(const struct cw_arch *arch, const struct cw_rule *truth,
			       const struct cw_rule *rule)
{
	for (unsigned reg = 0; reg < arch->register_count; reg++) {
		const struct cw_location *saved = &truth->regs[reg], *found = &rule->regs[reg];
		if (!(arch->callee_saved & truth->described & CW_BIT(reg)) ||
		    saved->kind != CW_SAVED_AT)
			continue;
		if ((rule->described & CW_BIT(reg)) && found->base == CW_CFA &&
		    !same_location(saved, found))
			return true;
	}
	return false;
}

static void print_rule(const struct cw_arch *arch, const char *label, const struct cw_rule *rule)
{
	const struct cw_location *locations[] = { &rule->cfa, &rule->return_address };

	printf("  %s", label);
	for (size_t i = 0; i < CW_COUNT(locations); i++) {
		const struct cw_location *at = locations[i];
		printf(at->kind == CW_SAVED_AT ? " %s=[%s%+" PRId64 "]" : " %s=%s%+" PRId64,
		       i ? "ra" : "cfa",
		       at->base == CW_CFA ? "cfa" : arch->registers[at->base].name, at->offset);
	}
}

static void grade_point(struct bench *bench, uint64_t entry, uint64_t pc, bool interrupted)
{
	static const char *const names[] = { "right", "wrong", "none", "undecided" };
	struct cw_code_context *code = bench->code;
	struct cw_rule truth = { 0 };

	if (bench->only ? cw_plain_pc(code->arch, pc) != bench->only
			: cw_hash(CW_HASH_SEED, &pc, sizeof(pc)) / 256 % bench->sample != 0)
		return;
	if (!cw_cfi_rule(bench->unwinder, bench->space->main,
			 cw_plain_pc(code->arch, pc) - !interrupted, &truth) ||
	    truth.is_outermost || truth.is_signal_frame || truth.cfa.kind != CW_VALUE ||
	    truth.return_address.kind > CW_SAVED_AT)
		return;

	struct cw_goal goal = { pc, interrupted };
	struct cw_code_rules *rules = cw_code_rules_create(code, goal);
	const struct cw_derived *derived = rules ? cw_derived_rule(code, rules, 0) : NULL;
	/* The walker uses a guess only when the stack proves it, so on its own it is no answer. */
	enum grade grade = derived && derived->confidence > CW_GUESSED
				   ? compare(bench, goal, entry, &truth, &derived->rule)
				   : NO_ANSWER;
	bench->counts[grade]++;
	bench->seen++;
	if (grade == RIGHT && !interrupted)
		bench->wrong_registers += misplaces_register(code->arch, &truth, &derived->rule);
	if (!bench->only && (!bench->verbose || grade == RIGHT))
		return;

	printf("%s %" PRIx64 " in %" PRIx64, names[grade], cw_plain_pc(code->arch, pc), entry);
	print_rule(code->arch, "CFI:", &truth);
	if (derived) {
		print_rule(code->arch, "derived:", &derived->rule);
		printf(" confidence %d", derived->confidence);
	}
	putchar('\n');
}

static void grade_function(struct bench *bench, struct cw_range range)
{
	struct cw_code_context *code = bench->code;
	struct cw_symbol symbol;
	uint64_t entry = range.start;

	/* An FDE does not tell the instruction set; without a symbol, assume the denser one. */
	if (code->arch->mode_bits && cw_code_begin(code) &&
	    cw_insn_at(code, entry | code->arch->mode_bits))
		entry |= cw_symbols_at(bench->symbols, entry & ~code->arch->mode_bits, &symbol)
				 ? symbol.mode
				 : code->arch->mode_bits;
	for (uint64_t pc = entry; pc < range.end && cw_code_begin(code);) {
		const struct cw_insn *insn = cw_insn_at(code, pc);
		if (!insn && cw_is_literal(code, pc)) {
			pc += code->arch->code_alignment;
			continue;
		}
		if (!insn)
			return;
		if (bench->every_insn && !insn->is_padding)
			grade_point(bench, entry, pc, true);
		else if (!bench->every_insn && insn->flow == CW_FLOW_CALL)
			grade_point(bench, entry, cw_insn_end(code, pc, insn), false);
		/* The walker takes a pc in a delay slot back to its branch. */
		pc = cw_insn_end(code, pc, insn);
	}
}

/* A new context now and then keeps its caches small. */
static bool renew_context(struct bench *bench)
{
	cw_code_destroy(bench->code);
	bench->code = cw_code_create(bench->space, NULL, cw_runtime_is_noreturn);
	bench->seen = 0;
	return bench->code != NULL;
}

static bool grade_file(struct bench *bench)
{
	enum {
		POINTS_PER_CONTEXT = 20000
	};
	struct cw_code_context *with_symbols =
		cw_code_create(bench->space, bench->symbols, cw_runtime_is_noreturn);
	struct cw_range *functions = NULL;

	if (with_symbols)
		bench->unwinder = cw_unwinder_create(with_symbols, cw_runtime_methods(),
						     &(struct cw_walk_options){ 0 });

	size_t count = bench->unwinder
			       ? cw_cfi_functions(bench->unwinder, bench->space->main, &functions)
			       : 0;
	bool ok = count && renew_context(bench);

	for (size_t i = 0; ok && i < count; i++) {
		if (!bench->only ||
		    (bench->only >= functions[i].start - 1 && bench->only <= functions[i].end))
			grade_function(bench, functions[i]);
		ok = bench->seen < POINTS_PER_CONTEXT || renew_context(bench);
	}
	cw_unwinder_destroy(bench->unwinder);
	cw_code_destroy(bench->code);
	cw_code_destroy(with_symbols);
	return ok;
}

static int usage(void)
{
	fputs("usage: per-address [-i] [-v] [-s N] [-a ADDRESS] FILE\n"
	      "  -i          every instruction, and not only call sites\n"
	      "  -v          list each address that is not right\n"
	      "  -s N        a fixed sample of one address in N\n"
	      "  -a ADDRESS  only this one, in hexadecimal\n",
	      stderr);
	return 2;
}

int main(int argc, char **argv)
{
	struct bench bench = { .sample = 1 };
	struct cw_search_options search = { .offline = true };
	struct cw_error error = { .message = "no decoder or no CFI" };

	for (int flag; (flag = getopt(argc, argv, "ivs:a:")) != -1;) {
		bench.every_insn |= flag == 'i';
		bench.verbose |= flag == 'v';
		if (flag == 's')
			bench.sample = strtoull(optarg, NULL, 10);
		if (flag == 'a')
			bench.only = strtoull(optarg, NULL, 16);
		if (flag == '?')
			return usage();
	}
	if (optind + 1 != argc || !bench.sample)
		return usage();

	bool ok = cw_space_create_for_file(argv[optind], &search, &bench.space, &error) &&
		  bench.space->dump->arch && bench.space->dump->arch->decode &&
		  (bench.symbols = cw_symbols_create(
			   bench.space, cw_runtime_providers(),
			   &(struct cw_symbol_options){ .cache = CW_CACHE_OFF })) &&
		  grade_file(&bench);
	if (ok)
		printf("{\"right\": %" PRIu64 ", \"wrong\": %" PRIu64 ", \"no_answer\": %" PRIu64
		       ", \"undecided\": %" PRIu64 ", \"wrong_registers\": %" PRIu64 "}\n",
		       bench.counts[RIGHT], bench.counts[WRONG], bench.counts[NO_ANSWER],
		       bench.counts[UNDECIDED], bench.wrong_registers);
	else
		fprintf(stderr, "per-address: %s: %s\n", argv[optind], error.message);
	cw_symbols_destroy(bench.symbols);
	cw_space_destroy(bench.space);
	return !ok;
}
