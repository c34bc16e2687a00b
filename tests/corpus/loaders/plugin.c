void plugin_calls_back(void (*callback)(void));

void plugin_calls_back(void (*callback)(void))
{
	callback();
}
