/* Weak defaults that let the program link until each part exists. */
#include "analysis/passes.h"
#include "fmt/report_formats.h"
#include "symbols/breakpad.h"
#include "symbols/go_table.h"
#include "unwinders/method.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define WEAK __attribute__((weak))
// clang-format off
// NOLINTBEGIN
WEAK void cw_find_cause(struct cw_analysis *a, const struct cw_traced_thread *c) {}
WEAK void cw_read_variables(struct cw_analysis *a, const struct cw_traced_thread *t) {}
WEAK void cw_quote_source(struct cw_report *r, const struct cw_trace_options *o) {}
WEAK bool cw_sign(struct cw_report *r, const struct cw_trace_options *o, struct cw_error *e) { return true; }
WEAK bool cw_write_markdown(FILE *o, const struct cw_report *r) { return false; }
WEAK bool cw_write_html(FILE *o, const struct cw_report *r) { return false; }
WEAK struct cw_breakpad *cw_breakpad_open(struct cw_space *s, struct cw_module *m) { return NULL; }
WEAK void cw_breakpad_close(struct cw_breakpad *f) {}
WEAK struct cw_places cw_breakpad_lookup(struct cw_breakpad *f, uint64_t a, struct cw_arena *r) { return (struct cw_places){ 0 }; }
WEAK struct cw_go_table *cw_go_table_open(struct cw_space *s, struct cw_module *m) { return NULL; }
WEAK void cw_go_table_close(struct cw_go_table *t) {}
WEAK struct cw_places cw_go_table_lookup(struct cw_go_table *t, uint64_t a, struct cw_arena *r) { return (struct cw_places){ 0 }; }
WEAK struct cw_symbols *cw_symbols_create(struct cw_space *s, const struct cw_symbol_options *o) { return (struct cw_symbols *)s; }
WEAK void cw_symbols_destroy(struct cw_symbols *s) {}
WEAK void cw_symbols_prepare(struct cw_symbols *s, const uint64_t *a, size_t c) {}
WEAK struct cw_places cw_symbols_lookup(struct cw_symbols *s, uint64_t a) { return (struct cw_places){ 0 }; }
WEAK bool cw_symbols_at(struct cw_symbols *s, uint64_t a, struct cw_symbol *r) { return false; }
WEAK bool cw_symbols_find(struct cw_symbols *s, struct cw_module *m, const char *n, struct cw_symbol *r) { return false; }
WEAK struct cw_bytes cw_symbols_debug_frame(struct cw_symbols *s, struct cw_module *m) { return (struct cw_bytes){ 0 }; }
WEAK size_t cw_symbols_tail_calls(struct cw_symbols *s, uint64_t c, uint64_t a, uint64_t *r, size_t n) { return 0; }
#define STEP(name) WEAK enum cw_outcome name(struct cw_unwinder *u, const struct cw_step *f, struct cw_step *c) { return CW_NO_ANSWER; }
#define TABLE(name) WEAK bool name(struct cw_unwinder *u, struct cw_module *m, uint64_t a, struct cw_rule *r) { return false; }
STEP(cw_step_go) STEP(cw_step_back_chain) STEP(cw_step_window) STEP(cw_step_code) STEP(cw_step_scan) STEP(cw_step_link) STEP(cw_step_frame_pointer)
TABLE(cw_ehabi_rule) TABLE(cw_breakpad_rule)
// NOLINTEND
