#include "runtimes/python/dicts.h"

#include "runtimes/python/objects.h"

enum {
	MAX_ATTRIBUTES = 1024,
	INLINE_VALUES = 1 << 2, /* in a type's flags */
	MANAGED_DICT = 1 << 4,
	/* How many words before an instance its managed dict is, and in 3.11 its values. */
	DICT_BEFORE = 3,
	FREE_THREADED_DICT_BEFORE = 1,
	VALUES_BEFORE = 4,
};

/* The entries follow an index, whose numbers are as narrow as its size allows. */
static uint64_t index_bytes(struct cw_python *python, uint64_t keys)
{
	if (python->build.minor >= 11)
		return CW_BIT(cw_python_byte(python, keys, CW_PY_KEYS_SIZE) % 64);

	uint64_t size = cw_python_word(python, keys, CW_PY_KEYS_SIZE);
	return size << ((size > UINT8_MAX) + (size > UINT16_MAX) + (size > UINT32_MAX));
}

static struct cw_python_entries entries_of(struct cw_python *python, uint64_t keys, uint64_t values)
{
	bool has_hashes =
		python->build.minor <= 10 || !cw_python_byte(python, keys, CW_PY_KEYS_KIND);

	return (struct cw_python_entries){
		.address = keys + python->offsets[CW_PY_KEYS_INDICES] + index_bytes(python, keys) +
			   (has_hashes ? CW_PYTHON_WORD : 0),
		.rows = cw_python_word(python, keys, CW_PY_KEYS_ENTRY_COUNT),
		.row_words = has_hashes ? 3 : 2,
		.values = values ? values + python->offsets[CW_PY_VALUES_ITEMS] : 0,
	};
}

struct cw_python_entries cw_python_dict_entries(struct cw_python *python, uint64_t dict)
{
	return entries_of(python, cw_python_word(python, dict, CW_PY_DICT_KEYS),
			  cw_python_word(python, dict, CW_PY_DICT_VALUES));
}

static uint64_t word_before(struct cw_python *python, uint64_t object, uint64_t words)
{
	return cw_python_item(python, object - words * CW_PYTHON_WORD, 0);
}

/* From 3.11 on an instance has only values, for its type's keys, until its dict is asked for. */
static struct cw_python_entries managed_entries(struct cw_python *python, uint64_t object,
						uint64_t type, uint64_t flags)
{
	uint64_t dict = word_before(python, object,
				    python->build.is_free_threaded ? FREE_THREADED_DICT_BEFORE
								   : DICT_BEFORE);
	uint64_t values = 0;

	if (python->build.minor == 12 && dict & 1)
		values = dict + 1;
	else if (dict)
		return cw_python_dict_entries(python, dict);
	else if (python->build.minor == 11)
		values = word_before(python, object, VALUES_BEFORE);
	else if (python->build.minor >= 13 && flags & INLINE_VALUES)
		values = object + cw_python_word(python, type, CW_PY_TYPE_INSTANCE_SIZE);
	return values ? entries_of(python, cw_python_word(python, type, CW_PY_TYPE_KEYS), values)
		      : (struct cw_python_entries){ 0 };
}

static struct cw_python_entries attributes_of(struct cw_python *python, uint64_t object)
{
	uint64_t type = cw_python_word(python, object, CW_PY_OBJECT_TYPE);
	uint64_t flags = cw_python_word(python, type, CW_PY_TYPE_FLAGS);

	if (python->build.minor >= 11 && flags & MANAGED_DICT)
		return managed_entries(python, object, type, flags);

	uint64_t offset = cw_python_word(python, type, CW_PY_TYPE_DICT_OFFSET);
	uint64_t dict = (int64_t)offset > 0 ? cw_python_item(python, object + offset, 0) : 0;
	return dict ? cw_python_dict_entries(python, dict) : (struct cw_python_entries){ 0 };
}

static bool is_text(struct cw_python *python, uint64_t object, const char *text)
{
	size_t length = strlen(text);

	return cw_python_word(python, object, CW_PY_STR_LENGTH) == length &&
	       cw_python_type_of(python, object)->is_str &&
	       !strcmp((const char *)cw_python_str(python, object, length, &python->arena).data,
		       text);
}

uint64_t cw_python_attribute(struct cw_python *python, uint64_t object, const char *name)
{
	struct cw_python_entries entries = attributes_of(python, object);

	for (uint64_t row = 0; row < CW_MIN(entries.rows, MAX_ATTRIBUTES); row++) {
		uint64_t key = cw_python_item(python, entries.address, row * entries.row_words);

		if (key && is_text(python, key, name))
			return entries.values ? cw_python_item(python, entries.values, row)
					      : cw_python_item(python, entries.address,
							       row * entries.row_words + 1);
	}
	return 0;
}
