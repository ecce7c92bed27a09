// Namespaces, templates, operators and an exception that passes through a destructor.
#include <unistd.h>

static volatile unsigned sink;

namespace shapes
{
struct guard {
	guard()
	{
		sink = 1;
	}
	~guard()
	{
		sink = 2;
	}
	int operator()(int n) const
	{
		return n + 1;
	}
};

template <typename T> T twice(T value)
{
	return value + value;
}

void inner(int n)
{
	if (n > 1)
		throw n;
	usleep(200);
}

void outer(int n)
{
	guard held;

	inner(held(twice(n)));
}
} // namespace shapes

void leaf()
{
	sink = shapes::twice(2u);
}

int main()
{
	for (int n = 0; n < 2; n++) {
		try {
			shapes::outer(n);
		} catch (int) {
			leaf();
		}
	}
}
