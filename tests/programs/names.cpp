// Functions with mangled names.
#include "scenario.h"

namespace shop
{
template <typename T> struct Basket {
	OPAQUE T total(T price)
	{
		return price * 1000003;
	}
};

OPAQUE int checkout(int price)
{
	return Basket<int>().total(price) + 1;
}
} // namespace shop

int main()
{
	return shop::checkout(1) == 0;
}
