/* packages: libevent libuv talloc libxml-2.0 jansson yaml-0.1 */
#include "../driver.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <jansson.h>
#include <libxml/parser.h>
#include <talloc.h>
#include <uv.h>
#include <yaml.h>

static void *dangling(int variant)
{
	return (void *)(32 + 16 * (size_t)variant);
}

static int queue_reply(struct evbuffer *output, const char *body)
{
	return evbuffer_add(output, body, 200) == 0;
}

static int event_stale_body(int variant)
{
	return queue_reply(evbuffer_new(), dangling(variant)) + 1;
}

static int event_stale_buffer(int variant)
{
	return queue_reply(dangling(variant), __FILE__) + 2;
}

static void on_heartbeat(evutil_socket_t fd, short what, void *peer)
{
	((int *)peer)[0]++;
}

static void on_expiry(evutil_socket_t fd, short what, void *lease)
{
	((long *)lease)[2] = 0;
}

static int fire(event_callback_fn callback, int variant)
{
	struct event_base *base = event_base_new();

	event_base_once(base, -1, EV_TIMEOUT, callback, dangling(variant), NULL);
	return event_base_dispatch(base) + 1;
}

static int event_heartbeat(int variant)
{
	return fire(on_heartbeat, variant) * 2;
}

static int event_expiry(int variant)
{
	return fire(on_expiry, variant) * 3;
}

static void hang_up(uv_handle_t *handle)
{
	uv_close(handle, NULL);
	puts("closed");
}

static int uv_timer_closed_twice(int variant)
{
	uv_timer_t timer;

	uv_timer_init(uv_default_loop(), &timer);
	hang_up((uv_handle_t *)&timer);
	hang_up((uv_handle_t *)&timer);
	return variant;
}

static int uv_idle_closed_twice(int variant)
{
	uv_idle_t idle;

	uv_idle_init(uv_default_loop(), &idle);
	hang_up((uv_handle_t *)&idle);
	hang_up((uv_handle_t *)&idle);
	return variant;
}

static int talloc_foreign_name(int variant)
{
	char *block = calloc(1, 512);

	return talloc_free(block + 256 + 16 * variant) + 1;
}

static int talloc_foreign_path(int variant)
{
	char *block = calloc(1, 1024);

	return talloc_free(block + 512 + 16 * variant) + 2;
}

static int xml_stale_document(int variant)
{
	return xmlDocGetRootElement(dangling(variant)) != NULL;
}

static int xml_stale_attribute(int variant)
{
	return xmlGetProp(dangling(variant), BAD_CAST "id") != NULL;
}

static int jansson_stale_key(int variant)
{
	return json_object_set_new(json_object(), dangling(variant), json_null()) + 1;
}

static int jansson_stale_label(int variant)
{
	return json_object_set_new(json_object(), dangling(variant), json_true()) + 2;
}

static int yaml_no_manifest(int variant)
{
	yaml_parser_t parser;

	yaml_parser_initialize(&parser);
	yaml_parser_set_input_string(&parser, NULL, variant);
	return variant;
}

static int yaml_no_recipe(int variant)
{
	yaml_parser_t parser;

	yaml_parser_initialize(&parser);
	yaml_parser_set_input_string(&parser, NULL, variant + 1);
	return variant;
}

BUGS(BUG(event_stale_body), BUG(event_stale_buffer), BUG(event_heartbeat), BUG(event_expiry),
     BUG(uv_timer_closed_twice), BUG(uv_idle_closed_twice), BUG(talloc_foreign_name),
     BUG(talloc_foreign_path), BUG(xml_stale_document), BUG(xml_stale_attribute),
     BUG(jansson_stale_key), BUG(jansson_stale_label), BUG(yaml_no_manifest), BUG(yaml_no_recipe))
