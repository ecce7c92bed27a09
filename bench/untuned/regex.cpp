// Matches and rewrites lines with std::regex: deep recursion, and long names. Takes a number of
// lines.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <regex>
#include <string>

int main(int argc, char **argv)
try {
	const std::regex request(R"((GET|PUT|POST) /(\w+)/(\d+)(\?\w+=\w+)? (\d{3}))");
	const std::regex digits(R"(\d+)");
	const char *const verbs[] = { "GET", "PUT", "POST", "HEAD" };
	const long lines = argc > 1 ? strtol(argv[1], nullptr, 10) : 100;
	std::map<std::string, size_t> seen;
	unsigned seed = 1;
	size_t sum = 0;

	for (long i = 0; i < lines; i++) {
		seed = seed * 1103515245 + 12345;
		const std::string line =
			std::string(verbs[seed >> 30]) + " /shelf" +
			std::to_string(seed >> 24 & 63) + "/" + std::to_string(seed % 100000) +
			(seed & 64 ? "?all=yes " : " ") + std::to_string(200 + (seed >> 8) % 300);
		std::smatch parts;

		if (std::regex_match(line, parts, request))
			seen[parts[2]] += std::regex_replace(line, digits, "N").size();
	}
	for (const auto &entry : seen)
		sum = sum * 31 + entry.second;
	printf("checksum %zx\n", sum);
	return 0;
} catch (const std::exception &) {
	return 1;
}
