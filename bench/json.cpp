// Builds, dumps and parses JSON: templates, exceptions and many library calls. Takes a number of
// rounds and prints a checksum.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

using nlohmann::json;

static json make(int r)
{
	json doc = json::array();
	for (int i = 0; i < 50; i++)
		doc.push_back({ { "id", r * 50 + i },
				{ "name", "user" + std::to_string(i * r) },
				{ "score", i * 0.25 },
				{ "tags", { "a", "b", i % 2 == 0 } } });
	return doc;
}

int main(int argc, char **argv)
{
	int rounds = argc > 1 ? atoi(argv[1]) : 300;
	uint32_t h = 2166136261u;

	for (int r = 0; r < rounds; r++) {
		json doc = json::parse(make(r).dump());
		for (uint8_t b : json::to_cbor(doc))
			h = (h ^ b) * 16777619u;
		try {
			h += doc.at(0).at("missing").get<int>();
		} catch (const json::out_of_range &e) {
			h += e.id;
		}
	}
	printf("checksum %08x\n", h);
}
