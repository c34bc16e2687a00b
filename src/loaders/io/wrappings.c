#include "loaders/io/wrappings.h"

#include "loaders/io/apport.h"
#include "loaders/io/gzip.h"
#include "loaders/io/libarchive.h"

bool cw_decoder_push(struct cw_decoder **top, enum cw_file_kind wrapping, struct cw_error *error)
{
	struct cw_decoder *below = *top;

	if (below->route.count == CW_MAX_WRAPPINGS)
		return cw_fail(error, CW_UNSUPPORTED,
			       "it has more than %d layers of compression and archives",
			       CW_MAX_WRAPPINGS);

	struct cw_decoder *decoder = wrapping == CW_FILE_GZIP ? cw_gzip_decoder(error)
				     : wrapping == CW_FILE_APPORT
					     ? cw_apport_decoder(error)
					     : cw_libarchive_decoder(wrapping, error);
	if (!decoder)
		return false;
	decoder->below = below;
	decoder->bottom = below->bottom;
	decoder->route = below->route;
	decoder->route.steps[decoder->route.count++].wrapping = wrapping;
	*top = decoder;
	return true;
}

struct cw_decoder *cw_decoder_follow(struct cw_source *file, const struct cw_route *route)
{
	struct cw_decoder *top = NULL;
	bool found = cw_decoder_open(file, -1, &top, NULL);

	for (size_t i = 0; found && i < route->count; i++) {
		found = cw_decoder_push(&top, route->steps[i].wrapping, NULL);
		for (uint64_t member = 0; found && member < route->steps[i].member; member++)
			found = cw_decoder_next_member(top) != NULL;
	}
	if (found)
		return top;
	cw_decoder_close(top, NULL);
	return NULL;
}
