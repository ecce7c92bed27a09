/* How C++ passes classes and strings. A comment that starts with > is a line of `replay -a`. */
#include "scenario.h"

#include <string>
#include <string_view>

/* clang-format off */
struct empty {};
struct plain : empty { int id; plain(const plain &) = default; explicit plain(int id) : id(id) {} };
struct owner { int id; ~owner() { id = 0; } };
struct holder { owner inner; };
struct copier { int id; explicit copier(int id) : id(id) {} copier(const copier &other) : id(other.id + 1) {} };
struct person { std::string name; int age; };
enum class mode : unsigned char { off, on = 200 };

struct counter {
	int total;
	OPAQUE int t_add(int step) { return total += step; }
} tally;

TRACED int t_plain(empty, plain p, int next) { return p.id + next; }
TRACED int t_owner(owner o, holder h, copier c, int next) { return o.id + h.inner.id + c.id + next; }
TRACED int t_person(person p) { return p.age; }
TRACED mode t_mode(mode m) { return m; }
TRACED size_t t_text(std::string a, const std::string &b, const std::string *c) { return a.size() + b.size() + !c; }
OPAQUE owner t_make(int id) { return owner{ id }; }
OPAQUE std::string t_repeat(size_t count, char letter) { return std::string(count, letter); }
OPAQUE std::string_view t_view(std::string_view view) { return view.substr(1); }
template <typename... T> OPAQUE long t_sum(T... terms) { return (terms + ...); }

int main()
{
	t_plain({}, plain(1), 2); /*> t_plain(empty{}, plain{id=1}, 2) = 3; */
	t_owner({ 1 }, { { 2 } }, copier(3), 4); /*> t_owner(owner{id=1}, holder{inner={id=2}}, copier{id=3}, 4) = 10; */
	t_person({ "Ada", 36 }); /*> t_person(person{name="Ada"s, age=36}) = 36; */
	t_mode(mode::on); /*> t_mode(on) = on; */
	t_text("short", std::string("longer than the small buffer\0!", 30), nullptr); /*> t_text("short"s, "longer than the small buffer\0!"s, NULL) = 36; */
	t_text("", "", (const std::string *)24); /*> t_text(""s, ""s, <0x18>) = 0; */
	t_make(5); /*> t_make(5) = owner{id=5}; */
	t_repeat(3, 'z'); /*> t_repeat::cxx11(3, 'z') = "zzz"s; */
	t_view(std::string_view("window", 3)); /*> t_view("win"sv) = "in"sv; */
	t_sum(1, 2L, 'a'); /*> t_sum(1, 2, 'a') = 100; */
	tally.t_add(4); /*> counter::t_add(&tally, 4) = 4; */
}
