#include "loaders/load.h"

#include <string.h>

enum {
	MAX_NAMED = 10 /* of the others */
};

struct choice {
	struct cw_input *chosen;
	struct cw_error first_problem;
	struct cw_warnings others;
	size_t other_count;
	const char *path;
};

/* A report beside a dump is most likely that dump's. */
static int rank_of(const struct cw_input *input)
{
	return input->kind & (CW_INPUT_DUMP | CW_SAVED_BUNDLE) ? 2 : input->kind != 0;
}

static void note_problem(struct choice *choice, const char *name, const struct cw_error *problem)
{
	bool is_member = strcmp(name, choice->path) != 0;
	struct cw_error named;

	cw_error_set(&named, problem->code, "%s%s%s", is_member ? name : "", is_member ? ": " : "",
		     problem->message);
	if (!choice->first_problem.code)
		choice->first_problem = named;
	if (choice->other_count++ < MAX_NAMED)
		cw_warn(&choice->others, "%s", named.message);
}

static void note_other(struct choice *choice, const struct cw_input *input)
{
	if (choice->other_count++ < MAX_NAMED)
		cw_warn(&choice->others,
			"the archive also holds %s: give that path for its report%s", input->name,
			rank_of(input) == 2 ? ", or use 'corewalk triage' for all" : "");
}

static bool choose(void *context, struct cw_input *input, const struct cw_error *problem)
{
	struct choice *choice = context;

	if (problem) {
		note_problem(choice, input->name, problem);
		return true;
	}
	if (rank_of(input) > rank_of(choice->chosen)) {
		struct cw_input displaced = *choice->chosen;
		*choice->chosen = *input;
		*input = displaced;
	}
	if (input->kind)
		note_other(choice, input);
	return true;
}

static bool tell_of_others(const struct choice *choice, struct cw_error *error)
{
	/* A triage report has no warnings, and one in place of several would lose crashes. */
	if (choice->chosen->kind == CW_SAVED_TRIAGE && choice->first_problem.code)
		return cw_fail(error, choice->first_problem.code, "%s",
			       choice->first_problem.message);
	if (choice->chosen->kind == CW_SAVED_TRIAGE)
		return !choice->other_count ||
		       cw_fail(error, CW_USAGE,
			       "the archive holds several reports: name one, as in %s",
			       choice->chosen->name);

	struct cw_warnings *warnings = cw_input_warnings(choice->chosen);
	CW_EACH (sentence, choice->others.list)
		cw_warn(warnings, "%s", *sentence);
	if (choice->other_count > MAX_NAMED)
		cw_warn(warnings, "the archive holds %zu more", choice->other_count - MAX_NAMED);
	return cw_check_memory(error);
}

bool cw_open_input(const struct cw_input_request *request, struct cw_input *ret,
		   struct cw_error *error)
{
	struct choice choice = { .chosen = ret, .path = request->path };
	struct cw_error problem;
	bool done = cw_open_inputs(request, choose, &choice, &problem);

	if (!done && problem.code == CW_MALFORMED && rank_of(ret) == 2 &&
	    !request->options->refuse_corrupt) {
		cw_input_warn_of_damage(ret, problem.message, true);
		done = true;
	} else if (done && !ret->kind) {
		problem = choice.first_problem;
		done = false;
	}
	done = done ? tell_of_others(&choice, error)
		    : cw_fail(error, problem.code, "%s", problem.message);
	if (!done)
		cw_input_deinit(ret);
	cw_warnings_deinit(&choice.others);
	return done;
}

static bool load_dump(struct cw_input_request request, const struct cw_load_options *options,
		      struct cw_dump **ret, struct cw_error *error)
{
	CW_SCOPED_INPUT(input);

	request.kinds = CW_INPUT_DUMP;
	request.options = options;
	if (!cw_open_input(&request, &input, error))
		return false;
	*ret = input.dump;
	input.dump = NULL;
	return true;
}

bool cw_load_dump(const char *path, const struct cw_load_options *options, struct cw_dump **ret,
		  struct cw_error *error)
{
	return load_dump((struct cw_input_request){ .path = path }, options, ret, error);
}

bool cw_load_dump_fd(int fd, const char *name, const struct cw_load_options *options,
		     struct cw_dump **ret, struct cw_error *error)
{
	return load_dump((struct cw_input_request){ .path = name, .is_open = true, .fd = fd },
			 options, ret, error);
}

bool cw_load_dump_bytes(struct cw_bytes bytes, const char *name,
			const struct cw_load_options *options, struct cw_dump **ret,
			struct cw_error *error)
{
	return load_dump((struct cw_input_request){ .path = name, .bytes = &bytes }, options, ret,
			 error);
}
