#include "analysis/signature/signature.h"
#include "unit.h"

#include <string.h>

/*
 * A frame is written "function", "function@module" or "@module", after any of these marks:
 * '?' doubtful, '!' after a gap, '~' no source file, '^' a signal trampoline, '*' never returns,
 * '#' a reporter, and digits for the first frame of a cycle of that many frames and 1,000 rounds.
 * "-" is a pc in no module.
 */
static void make_frame(struct cw_report *report, const char *text, struct cw_frame *frame)
{
	struct cw_site *site = CW_NEW(&report->arena, struct cw_site, 1);

	REQUIRE(site);
	frame->site = site;
	site->file = "/src/app.c";
	for (; strchr("?!~^*#123456789", *text); text++) {
		frame->doubtful |= *text == '?';
		frame->gap |= *text == '!';
		site->is_signal_trampoline |= *text == '^';
		site->is_noreturn |= *text == '*' || *text == '#';
		site->is_reporter |= *text == '#';
		if (*text == '~')
			site->file = NULL;
		if (*text >= '1' && *text <= '9') {
			frame->repeat_frames = (uint32_t)(*text - '0');
			frame->repeat_times = 1000;
		}
	}
	const char *at = strchrnul(text, '@');
	if (strcmp(text, "-") == 0)
		return;
	site->function =
		at > text ? cw_arena_strndup(&report->arena, text, (size_t)(at - text)) : NULL;
	site->module = *at ? at + 1 : "app";
	site->offset = 0x10 + (uint64_t)(frame - report->threads.items->frames.items);
}

static const struct cw_report_module modules[] = {
	{ "app", "/usr/bin/app" },
	{ "linux-vdso.so.1" },
	{ "libc.so.6", "/lib/libc.so.6" },
	{ "libz.so", "/build/libz.so" },
	{ "libdb.so.5", "/usr/lib/libdb.so.5" },
	{ "libgone.so", "/build/libgone.so", .status = "missing" },
};

static struct cw_report *make_report(struct cw_crash crash, const char *const *frames)
{
	struct cw_report *report = cw_report_create();
	size_t count = 0;

	REQUIRE(report);
	while (frames[count])
		count++;
	struct cw_report_thread *thread = CW_NEW(&report->arena, struct cw_report_thread, 1);
	REQUIRE(thread);
	thread->crashed = true;
	thread->frames.items = CW_NEW(&report->arena, struct cw_frame, count);
	thread->frames.count = count;
	report->threads.items = thread;
	report->threads.count = 1;
	report->modules.items =
		cw_arena_copy(&report->arena, modules, CW_COUNT(modules), sizeof(*modules));
	report->modules.count = CW_COUNT(modules);
	report->process.exe = modules[0].path;
	report->process.name = "app";
	report->crash = crash;
	report->crash.signal = 11;
	for (size_t i = 0; i < count; i++)
		make_frame(report, frames[i], &thread->frames.items[i]);
	return report;
}

static bool signs_as(const char *expected, struct cw_crash crash, const char *const *frames)
{
	struct cw_report *report = make_report(crash, frames);

	REQUIRE(cw_sign(report, &(struct cw_trace_options){ 0 }, NULL));
	bool right = strcmp(report->signature.text, expected) == 0 &&
		     report->signature.is_weak == (strstr(expected, "somewhere") != NULL);
	if (!right)
		fprintf(stderr, "\nexpected '%s', got '%s'\n", expected, report->signature.text);
	cw_report_destroy(report);
	return right;
}

#define FRAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define KIND(name) ((struct cw_crash){ .kind = (name) })
#define SIGNS(expected, crash, ...) CU_ASSERT(signs_as(expected, crash, FRAMES(__VA_ARGS__)))
#define FAULT(expected, ...) \
	SIGNS("memory-error in " expected, KIND(CW_CRASH_NULL_POINTER), __VA_ARGS__)
#define WEAK(expected, ...) FAULT(expected ", somewhere in app", __VA_ARGS__)

TEST(two_frames_name_a_bug)
{
	FAULT("a < b", "a", "b", "c", "main");
	FAULT("a", "a", "main", "__libc_start_main@libc.so.6");
	FAULT("a", "a", "worker", "start_thread@libc.so.6");
	FAULT("main (app.c)", "main");
	FAULT("main (app)", "~main");
}

TEST(helpers_are_shown_but_not_counted)
{
	FAULT("die < xmalloc < a < b", "die", "xmalloc", "a", "b", "c");
	FAULT("ns::Pool::getSlot < a < b", "ns::Pool::getSlot", "a", "b", "c");
	FAULT("target < a", "target", "a", "b");
	FAULT("get1 < get2 < get3 < get4 < get5", "get1", "get2", "get3", "get4", "get5", "a");
}

TEST(the_runtime_is_skipped_however_it_is_linked)
{
	FAULT("a < b", "@libc.so.6", "@libc.so.6", "a", "b");
	FAULT("a < b", "~__strlen_avx2", "a", "b");
	FAULT("a < b", "~get_meta", "~__libc_free", "a", "b");
	FAULT("a < b", "~malloc_printerr", "~tcache_double_free_verify", "a", "b");
	FAULT("a < b", "~malloc_printerr", "~malloc_printerr_tail", "a", "b");
	FAULT("a < b", "~__syscall_cancel_arch", "~__internal_syscall_cancel", "~__syscall_cancel",
	      "a", "b");
	FAULT("a < b", "a", "~msort_with_tmp", "~qsort_r", "b");
	FAULT("a < b", "std::vector<int>::size", "a", "b");
	FAULT("a < b", "~parse_expression", "~regcomp", "a", "b");
	FAULT("a < b", "a", "~tsearch", "b");
	FAULT("a < b", "__asan::ReportDoubleFree", "___interceptor_free", "a", "b");
	FAULT("a < b", "a", "~<u32 as core::iter::Sum>::sum::<I>", "~<[u8] as core::X>::f", "b");
	FAULT("<app::A as core::X>::f < b", "~<app::A as core::X>::f", "b");
}

TEST(a_library_under_test_is_not_skipped)
{
	FAULT("inflate < a", "inflate@libz.so.1", "a", "b");
}

TEST(a_reserved_name_with_source_is_the_programs_own)
{
	FAULT("__rotate < a", "__rotate", "a", "b");
	FAULT("__grid_MOD_fill < a", "~__grid_MOD_fill", "~a", "~b");
}

TEST(a_terminate_handler_goes_with_the_throw)
{
	struct cw_crash crash = { .kind = CW_CRASH_UNCAUGHT_EXCEPTION,
				  .message = "std::out_of_range: index 7" };

	SIGNS("uncaught-exception (std::out_of_range) in a < b", crash, "abort", "on_terminate",
	      "std::terminate", "__cxa_throw", "a", "b");
}

TEST(a_handler_is_passed_over)
{
	struct cw_crash crash = { .kind = CW_CRASH_NULL_POINTER, .origin_frame = 3 };

	SIGNS("memory-error in a < b", crash, "raise", "on_fault", "@libc.so.6", "a", "b");
	SIGNS("memory-error in read, somewhere in app", crash, "raise", "on_fault", "sigreturn",
	      "read@libc.so.6");
	crash.origin_frame = 99;
	SIGNS("memory-error in a < b", crash, "a", "b");
}

TEST(lost_frames_end_a_signature_or_weaken_it)
{
	FAULT("a", "@libc.so.6", "a", "!b");
	WEAK("a < b", "@libc.so.6", "!a", "b", "main");
	WEAK("main (app.c)", "@libc.so.6", "!main", "_start");
	WEAK("db_get", "~db_get@libdb.so.5", "!a");
	SIGNS("memory-error somewhere in app", KIND(CW_CRASH_NULL_POINTER), "-", "!a");
	SIGNS("memory-error somewhere in app", KIND(CW_CRASH_NULL_POINTER), "@libc.so.6",
	      "~_start");
	SIGNS("memory-error somewhere in app", KIND(CW_CRASH_BAD_JUMP), "-", "!~_start");
	SIGNS("memory-error somewhere in app", KIND(CW_CRASH_BAD_JUMP), "-",
	      "!start_thread@libc.so.6");
}

TEST(own_frames_follow_the_place_in_a_library)
{
	FAULT("hash < db_get < a < b", "~hash@libdb.so.5", "~find@libdb.so.5", "~db_get@libdb.so.5",
	      "a", "b", "c");
	FAULT("db_get < a", "~@libdb.so.5", "~db_get@libdb.so.5", "a", "main");
	FAULT("libdb < main (app.c)", "~@libdb.so.5", "~@libdb.so.5", "main");
	FAULT("a < b", "a", "~db_each@libdb.so.5", "b");
	FAULT("inflate < gunzip < a", "~inflate@libz.so", "~gunzip@libz.so", "~unpack@libz.so", "a",
	      "b");
}

TEST(without_an_own_frame_or_a_file_it_is_weak)
{
	WEAK("flush < tick", "~flush@libdb.so.5", "~tick@libdb.so.5", "start_thread@libc.so.6");
	WEAK("libgone.so+0x10 < a < b", "~@libgone.so", "a", "b");
	WEAK("a < b", "-", "a", "b");
	SIGNS("memory-error in a < b", KIND(CW_CRASH_NULL_CALL), "-", "a", "b");
}

TEST(what_never_returns_is_seen_through)
{
	struct cw_crash crash = KIND(CW_CRASH_ABORT);

	SIGNS("abort in a < b", crash, "abort", "*leave", "emit", "#give_up", "a", "b");
	SIGNS("abort in a < b", crash, "abort", "~*stop@libdb.so.5", "a", "b");
	SIGNS("abort in leave < give_up < a", crash, "abort", "*leave", "*give_up", "a", "b");
	SIGNS("abort in give_up < main (app.c)", crash, "abort", "#give_up", "main");
}

TEST(a_threads_entry_is_known_by_its_callers)
{
	FAULT("a", "a", "pump", "start_thread@libc.so.6", "@libc.so.6");
	FAULT("get < pump", "get", "pump", "start_thread@libc.so.6");
	FAULT("main.a < main.TestList", "main.a", "main.TestList", "testing.tRunner");
}

TEST(a_numbered_test_with_no_source_is_weak)
{
	WEAK("DOCTEST_ANON_FUNC", "DOCTEST_ANON_FUNC_13");
	WEAK("a < CATCH2_INTERNAL_TEST::test", "a", "CATCH2_INTERNAL_TEST_4::test");
	WEAK("C_A_T_C_H_T_E_S_T", "C_A_T_C_H_T_E_S_T_0");
}

TEST(a_helper_that_calls_a_library_needs_no_threads_closure)
{
	FAULT("db_get < list_seats", "~db_get@libdb.so.5", "list_seats", "f::{{closure}}",
	      "start_thread@libc.so.6");
}

TEST(a_librarys_panic_goes_by_its_file)
{
	struct cw_crash panic = {
		.kind = CW_CRASH_RUST_PANIC,
		.summary = "Rust panic at /c/registry/src/x/slab-0.4.4/src/lib.rs:9:3"
	};

	SIGNS("rust-panic in slab/lib.rs < a", panic, "rust_panic", "~slab::Slab::remove", "a");
	SIGNS("rust-panic in slab/lib.rs < a", panic, "rust_panic", "a");
}

TEST(folded_functions_are_named_together)
{
	static const char *const twins[] = { "area" };
	struct cw_report *report = make_report(KIND(CW_CRASH_NULL_POINTER), FRAMES("volume", "b"));
	struct cw_site *site = cw_edit_site(report->threads.items->frames.items);

	site->is_ambiguous = true;
	site->twins = (struct cw_names){ twins, 1 };
	REQUIRE(cw_sign(report, &(struct cw_trace_options){ 0 }, NULL));
	CU_ASSERT_STRING_EQUAL(report->signature.text,
			       "memory-error in area|volume? < b, somewhere in app");
	CU_ASSERT(report->signature.is_weak);
	cw_report_destroy(report);
}

TEST(stacks_that_wait_are_a_set)
{
	struct cw_report *report = make_report(
		KIND(CW_CRASH_UNKNOWN), FRAMES("@libc.so.6", "pay", "x", "lock", "audit", "y"));
	struct cw_frame *frames = report->threads.items->frames.items;
	const struct cw_backtrace one = { frames, 3 }, other = { frames + 3, 3 };
	const struct cw_backtrace *stacks[] = { &one, &other };

	REQUIRE(cw_sign_stacks(report, &(struct cw_trace_options){ 0 }, "deadlock", stacks, 2,
			       NULL));
	CU_ASSERT_STRING_EQUAL(report->signature.text, "deadlock in lock < audit, pay");
	cw_report_destroy(report);
}

TEST(a_signal_trampoline_is_never_used)
{
	FAULT("main.f < main.g", "runtime.sigtramp", "^runtime.sigreturn", "main.f", "main.g");
	FAULT("main.f < main.g", "runtime.sigtramp", "^~@app", "~main.f", "main.g");
	WEAK("runtime.futex", "^runtime.sigreturn", "runtime.futex");
	SIGNS("stack-overflow in on_signal", KIND(CW_CRASH_STACK_OVERFLOW), "2on_signal",
	      "^restore");
}

TEST(a_static_program_with_names_lacks_them_only_for_assembly)
{
	struct cw_report *report =
		make_report(KIND(CW_CRASH_NULL_POINTER), FRAMES("~@app", "~a", "~b"));

	report->modules.count = 2;
	REQUIRE(cw_sign(report, &(struct cw_trace_options){ 0 }, NULL));
	CU_ASSERT_STRING_EQUAL(report->signature.text, "memory-error in a < b");
	cw_report_destroy(report);
	FAULT("libz.so+0x10 < inflate < a", "~@libz.so", "~inflate@libz.so", "a");
}

TEST(recursion_does_not_count)
{
	FAULT("a < c", "a", "c");
	FAULT("a < c", "a", "a", "a", "c");
	FAULT("a < c", "2a", "b", "a", "c");
}

TEST(an_overflow_is_its_cycle)
{
	const char *expected = "stack-overflow in a, b";

	SIGNS(expected, KIND(CW_CRASH_STACK_OVERFLOW), "2a", "b", "c", "main");
	SIGNS(expected, KIND(CW_CRASH_STACK_OVERFLOW), "@libc.so.6", "leaf", "2b", "a", "d",
	      "main");
	SIGNS("stack-overflow in a < b", KIND(CW_CRASH_STACK_OVERFLOW), "a", "b", "main");
}

TEST(unproven_frames_stay_out)
{
	FAULT("a < b", "a", "?stale", "b");
	FAULT("a", "a", "!b", "c");
	WEAK("strlen", "strlen@libc.so.6", "?a");
	SIGNS("memory-error somewhere in app", KIND(CW_CRASH_BAD_JUMP), "-");
}

TEST(frames_without_names_go_by_offset)
{
	FAULT("app+0x11 < app+0x12 < app+0x13", "@libc.so.6", "~@app", "~@app", "~@app", "~@app");
	FAULT("libz.so+0x10 < inflate < a", "~@libz.so", "~inflate@libz.so", "a", "b");
	FAULT("a < b", "~@app", "a", "b");
	FAULT("a", "a", "~@app", "~@app");
}

TEST(a_nameless_runtime_does_not_use_up_the_signature)
{
	struct cw_crash panic = { .kind = CW_CRASH_RUST_PANIC,
				  .summary = "Rust panic at src/db.rs:4:9" };

	SIGNS("rust-panic in db.rs:4:9", panic, "abort@libc.so.6", "~@app", "~@app");
	SIGNS("rust-panic (db.rs) in a < b", panic, "abort@libc.so.6", "rust_panic", "a", "b");
	SIGNS("uncaught-exception in app+0x11 < app+0x12 < app+0x13 < app+0x14",
	      KIND(CW_CRASH_UNCAUGHT_EXCEPTION), "abort@libc.so.6", "~@app", "~@app", "~@app",
	      "~@app");
	SIGNS("uncaught-exception in app+0x12 < app+0x13 < app+0x14",
	      KIND(CW_CRASH_UNCAUGHT_EXCEPTION), "abort@libc.so.6", "__cxa_throw@libstdc++.so.6",
	      "~@app", "~@app", "~@app", "~@app");
}

TEST(kinds_that_one_bug_shows_are_one)
{
	SIGNS("memory-error in a", KIND(CW_CRASH_NON_CANONICAL_ADDRESS), "a");
	SIGNS("memory-error in a", KIND(CW_CRASH_HEAP_CORRUPTION), "abort", "free", "a");
	SIGNS("division-by-zero in a", KIND(CW_CRASH_DIVISION_BY_ZERO), "a");
	SIGNS("stack-smashing in a", KIND(CW_CRASH_BAD_RETURN), "a", "b");
	SIGNS("stack-smashing in a", KIND(CW_CRASH_SEGMENTATION_FAULT), "__stack_chk_fail", "a",
	      "b");
}

TEST(an_assertion_is_known_by_its_expression)
{
	struct cw_crash glibc = { .kind = CW_CRASH_ASSERTION,
				  .message = "app: a.c:7: a: Assertion `f (x) > 0' failed." };
	struct cw_crash internal = {
		.kind = CW_CRASH_ASSERTION,
		.message = "Fatal glibc error: a.c:9 (g): assertion failed: f (x) > 0"
	};
	struct cw_crash with_data = {
		.kind = CW_CRASH_ASSERTION,
		.message = "ERROR:a.c:9:a: assertion failed (x == y): (1 == 2)"
	};

	SIGNS("assertion (f (x) > 0) in a", glibc, "abort", "__assert_fail", "a");
	SIGNS("assertion (f (x) > 0) in a", internal, "abort", "__libc_message", "a");
	SIGNS("assertion in a", with_data, "abort", "g_assertion_message", "a");
}

TEST(names_lose_what_compilers_spell_differently)
{
	FAULT("Box::open", "Box<long unsigned int, Pair<a, b> >::open");
	FAULT("Box::operator<<", "Box<int>::operator<< <char>");
	FAULT("Box::operator->", "Box<int>::operator->");
	FAULT("ns::name", "ns::(anonymous namespace)::name[abi:cxx11]");
	WEAK("f::{lambda}", "f(int)::{lambda(int)#2}::operator()");
	WEAK("f::{lambda}", "f::$_0::operator()");
	WEAK("main.serve.func", "main.serve.func2.1");
	FAULT("main.func1", "main.func1");
	FAULT("main.(*Tree).Walk", "main.(*Tree[go.shape.int]).Walk");
	FAULT("<app::Tree as app::Walk>::walk", "<app::Tree<T> as app::Walk>::walk");
	FAULT("app::Tree::walk", "<app::Tree<u8>>::walk::<u32>");
	WEAK("app::f::{lambda}", "app::f::{{closure}}");
	WEAK("app::f::{lambda}", "app::f::<u8>::{closure#1}");
	WEAK("f::{lambda}", "f::<lambda(int)>::operator()");
	SIGNS("uncaught-exception (std::filesystem::filesystem_error) in a",
	      ((struct cw_crash){ .kind = CW_CRASH_UNCAUGHT_EXCEPTION,
				  .message = "std::__1::__fs::filesystem::filesystem_error: x" }),
	      "a");
}

/* Users' baselines hold ids: if this fails, raise CW_SIGNATURE_VERSION. */
TEST(ids_do_not_drift)
{
	struct cw_report *report = make_report(KIND(CW_CRASH_NULL_POINTER), FRAMES("a", "b"));

	REQUIRE(cw_sign(report, &(struct cw_trace_options){ 0 }, NULL));
	CU_ASSERT_EQUAL(report->signature.version, 2);
	CU_ASSERT_STRING_EQUAL(report->signature.id, "381cd8b04de2");
	CU_ASSERT_STRING_EQUAL(report->signature.version1.id, "7f97b308ec5f");
	CU_ASSERT_PTR_EQUAL(cw_signature_frame(report), report->threads.items->frames.items);
	cw_report_destroy(report);
}
