// Overloads, two of which differ only deep inside long template arguments.
#include <map>
#include <string>
#include <vector>

namespace json
{
template <typename Item> using table = std::map<std::string, std::vector<Item>>;

static volatile size_t sink;

struct parser {
	static void parse(int number);
	static void parse(const table<std::string> &words);
	static void parse(const table<std::wstring> &words);
};

void parser::parse(int number)
{
	sink = number;
}

void parser::parse(const table<std::string> &words)
{
	sink = words.size() + 1;
}

void parser::parse(const table<std::wstring> &words)
{
	sink = words.size() + 2;
}
} // namespace json

int main()
{
	json::parser::parse(1);
	for (int round = 0; round < 2; round++)
		json::parser::parse(json::table<std::string>());
	for (int round = 0; round < 3; round++)
		json::parser::parse(json::table<std::wstring>());
}
