#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void cw_error_set(struct cw_error *error, enum cw_code code, const char *format, ...)
{
	if (!error)
		return;

	va_list arguments;
	va_start(arguments, format);
	error->code = code;
	vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
}

void cw_error_set_errno(struct cw_error *error, const char *format, ...)
{
	int cause = errno;
	char subject[sizeof(error->message)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(subject, sizeof(subject), format, arguments);
	va_end(arguments);
	cw_error_set(error, cause == ENOMEM ? CW_NO_MEMORY : CW_SYSTEM, "%s: %s", subject,
		     strerror(cause));
	errno = cause;
}
