// Declares the little that it uses of Qt 5 or 6, so that it needs only the library.
struct QMessageLogger {
	int version = 2, line = 0;
	const char *file = nullptr, *function = nullptr, *category = "default";
	void warning(const char *format, ...) const;
	void fatal(const char *format, ...) const;
};

int main(int argc, char **)
{
	QMessageLogger().warning("an earlier %s", "message");
	QMessageLogger().fatal("lost %d r\xc3\xb6ws", argc + 6);
}
