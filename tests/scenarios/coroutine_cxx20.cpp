// A C++20 generator, resumed first on the main thread and then on another.
// flags: -std=c++20
// calls: advance=101 mix=100
#include "scenario.h"

#include <coroutine>
#include <exception>
#include <thread>

struct Generator {
	struct promise_type {
		unsigned value;
		Generator get_return_object()
		{
			return { Handle::from_promise(*this) };
		}
		std::suspend_always initial_suspend()
		{
			return {};
		}
		std::suspend_always final_suspend() noexcept
		{
			return {};
		}
		std::suspend_always yield_value(unsigned next)
		{
			value = next;
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
			std::terminate();
		}
	};
	using Handle = std::coroutine_handle<promise_type>;
	Handle handle;
};

static Generator numbers()
{
	for (unsigned i = 0; i < 100; i++)
		co_yield mix(i);
}

TRACED bool advance(Generator *generator, unsigned *sum)
{
	generator->handle.resume();
	if (generator->handle.done())
		return false;
	*sum += generator->handle.promise().value;
	return true;
}

int main()
{
	Generator generator = numbers();
	unsigned sum = 0;
	for (int i = 0; i < 50; i++)
		advance(&generator, &sum);
	std::thread([&] {
		while (advance(&generator, &sum))
			continue;
	}).join();
	generator.handle.destroy();
	printf("sum %u\n", sum);
}
