/* Every way in which C passes a value. A comment that starts with > is a line of `replay -a`. */
#include "scenario.h"

#include <complex.h>
#include <stdbool.h>

#define ECHO(name, type)             \
	TRACED type name(type value) \
	{                            \
		return value;        \
	}

/* clang-format off */
typedef struct { int x, y; } point;
struct mixed { double weight; long count; };
struct floats { float a, b, c; };
struct large { long a; const char *name; point at; char tag[6]; short list[3]; };
struct bits { unsigned low : 3; int middle : 7; unsigned long high : 40; };
struct __attribute__((packed)) tight { char c; int i; };
struct extended { long double x; };
struct row { int cells[100]; };
union either { float f; int i; };
enum color { RED, GREEN = 2, BLUE = 4, NONE = -1 };
typedef float vector __attribute__((vector_size(16)));
typedef int (*callback)(void);

int counter;

ECHO(a_short, short) ECHO(a_byte, unsigned char) ECHO(a_char, char) ECHO(a_bool, bool)
ECHO(a_long, unsigned long) ECHO(a_wide, __int128) ECHO(a_float, float) ECHO(a_double, double)
ECHO(a_long_double, long double) ECHO(a_complex, double complex) ECHO(a_vector, vector)
ECHO(a_long_complex, long double complex) ECHO(a_string, const char *) ECHO(a_pointer, int *)
ECHO(a_callback, callback) ECHO(a_color, enum color) ECHO(a_point, point)
ECHO(a_mixed, struct mixed) ECHO(a_floats, struct floats) ECHO(a_large, struct large)
ECHO(a_bits, struct bits) ECHO(a_tight, struct tight) ECHO(a_extended, struct extended)

TRACED int nothing(void) { return 3; }
TRACED int after_union(union either u, double d, int i) { return u.i + (int)d + i; }
TRACED int after_row(struct row row, int i) { return row.cells[99] + i; }
TRACED long spilled(int a, int b, int c, int d, int e, struct mixed f, struct mixed g, char h,
		    long double i, double j)
{
	return a + b + c + d + e + f.count + g.count + h + (long)i + (long)j;
}
TRACED double ninth(double a, double b, double c, double d, double e, double f, double g, double h,
		    float i)
{
	return a + b + c + d + e + f + g + h + i;
}

int main(void)
{
	/*> main() { */
	a_short(-3); /*> a_short(-3) = -3; */
	a_byte(200); /*> a_byte(200) = 200; */
	a_char('\n'); /*> a_char('\n') = '\n'; */
	a_bool(true); /*> a_bool(true) = true; */
	a_long(-1); /*> a_long(18446744073709551615) = 18446744073709551615; */
	a_wide(-((__int128)1 << 70)); /*> a_wide(-1180591620717411303424) = -1180591620717411303424; */
	a_float(1.5f); /*> a_float(1.500000) = 1.500000; */
	a_double(-2e-9); /*> a_double(-2e-09) = -2e-09; */
	REQUIRE(a_long_double(2.25L) == 2.25L); /*> a_long_double(2.250000) = 2.250000; */
	a_complex(1 + 2 * I); /*> a_complex({re=1.000000, im=2.000000}) = {re=1.000000, im=2.000000}; */
	a_long_complex(3 - I); /*> a_long_complex({re=3.000000, im=-1.000000}) = {re=3.000000, im=-1.000000}; */
	a_vector((vector){ 1, 2, 3, 4 }); /*> a_vector({1.000000, 2.000000, 3.000000, 4.000000}) = {1.000000, 2.000000, 3.000000, 4.000000}; */
	a_string("NULL"); /*> a_string("NULL") = "NULL"; */
	a_string(NULL); /*> a_string(NULL) = NULL; */
	a_string("\033[2J\"é\xc2\x9b\xff"); /*> a_string("\x1b[2J\"é\xc2\x9b\xff") = "\x1b[2J\"é\xc2\x9b\xff"; */
	a_pointer(&counter); /*> a_pointer(&counter) = &counter; */
	a_pointer((int *)16); /*> a_pointer(0x10) = 0x10; */
	a_callback(nothing); /*> a_callback(&nothing) = &nothing; */
	a_color(NONE); /*> a_color(NONE) = NONE; */
	a_color(GREEN | BLUE); /*> a_color(BLUE|GREEN) = BLUE|GREEN; */
	a_color(9); /*> a_color(9) = 9; */
	a_point((point){ 1, -2 }); /*> a_point(point{x=1, y=-2}) = point{x=1, y=-2}; */
	a_mixed((struct mixed){ 0.5, 7 }); /*> a_mixed(mixed{weight=0.500000, count=7}) = mixed{weight=0.500000, count=7}; */
	a_floats((struct floats){ 1, 2, 3 }); /*> a_floats(floats{a=1.000000, b=2.000000, c=3.000000}) = floats{a=1.000000, b=2.000000, c=3.000000}; */
	a_large((struct large){ 1, "n", { 2, 3 }, "tag", { 4, 5, 6 } }); /*> a_large(large{a=1, name="n", at={x=2, y=3}, tag="tag", list={4, 5, 6}}) = large{a=1, name="n", at={x=2, y=3}, tag="tag", list={4, 5, 6}}; */
	a_bits((struct bits){ 5, -9, 1ul << 39 }); /*> a_bits(bits{low=5, middle=-9, high=549755813888}) = bits{low=5, middle=-9, high=549755813888}; */
	a_tight((struct tight){ 'c', 70000 }); /*> a_tight(tight{c='c', i=70000}) = tight{c='c', i=70000}; */
	a_extended((struct extended){ 8 }); /*> a_extended(extended{x=8.000000}) = extended{x=8.000000}; */
	nothing(); /*> nothing() = 3; */
	after_union((union either){ .i = 1 }, 2, 3); /*> after_union(either{...}, 2.000000, 3) = 6; */
	after_row((struct row){ { 1, 2, [99] = 3 } }, 4); /*> after_row(row{cells={1, 2, 0, 0, 0, 0, 0, 0, ...}}, 4) = 7; */
	spilled(1, 2, 3, 4, 5, (struct mixed){ 1, 6 }, (struct mixed){ 2, 7 }, 'A', 8, 9); /*> spilled(1, 2, 3, 4, 5, mixed{weight=1.000000, count=6}, mixed{weight=2.000000, count=7}, 'A', 8.000000, 9.000000) = 110; */
	ninth(0, 0, 0, 0, 0, 0, 0, 8, 9); /*> ninth(0.000000, 0.000000, 0.000000, 0.000000, 0.000000, 0.000000, 0.000000, 8.000000, 9.000000) = 17.000000; */
	return 0; /*> } = 0; */
}
