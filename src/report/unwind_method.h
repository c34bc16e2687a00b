/* How a frame was found from the one before it, in the words of reports and of --unwind. */
#pragma once

/* A runtime's own method has a name here too, which only that runtime uses. */
// clang-format off
#define CW_METHODS(X) \
	X(CONTEXT, "context") X(SIGNAL, "signal") X(CFI, "cfi") X(EHABI, "ehabi") X(GO, "go") \
	X(CODE, "code") X(LINK, "link") X(FP, "fp") X(BACKCHAIN, "backchain") X(WINDOW, "window") \
	X(SCAN, "scan") X(TAILCALL, "tailcall") X(ORC, "orc") X(EXCEPTION, "exception")
// clang-format on

#define CW_METHOD_ENUMERATOR(id, name) CW_METHOD_##id,
enum cw_method {
	CW_METHODS(CW_METHOD_ENUMERATOR) CW_METHOD_COUNT,
	CW_METHOD_UNKNOWN = CW_METHOD_COUNT, /* in a report that a later version saved */
};

const char *cw_method_name(enum cw_method method);
