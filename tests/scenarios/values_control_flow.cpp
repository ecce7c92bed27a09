// Results stay with their calls through tail calls and exceptions, and a bare function says so.
// calls: whole=1
// modes: plain fentry -uprobe
// flags: -g
// record: -a
// view: --no-libcall --no-comment -F ^(whole|narrow|silent|catcher|who_calls)$
// tree:
// whole(4) {
//   length("word") = 4;
// } = 4;
// narrow(1) {
//   label(1) = "word";
// } = &word;
// silent(2) {
//   label(2) = "word";
// }
// catcher(1) {
//   thrower(1); /* unwound */
//   thrower(0) = 0.500000;
// } = 1.500000;
// who_calls() = ?;
#include "scenario.h"

extern "C" const char word[] = "word";

TRACED int length(const char *text)
{
	return (int)strlen(text);
}

TRACED int whole(int)
{
	return length(word);
}

TRACED const char *label(int)
{
	return word;
}

TRACED const void *narrow(int number)
{
	return label(number);
}

TRACED void silent(int number)
{
	label(number);
}

TRACED double thrower(int throws)
{
	if (throws)
		throw 1;
	return 0.5;
}

TRACED double catcher(int throws)
{
	try {
		return thrower(throws);
	} catch (int thrown) {
		return thrower(0) + thrown;
	}
}

TRACED bool who_calls()
{
	return __builtin_return_address(0) != nullptr;
}

int main()
{
	whole(4);
	narrow(1);
	silent(2);
	SAY("%f\n", catcher(1));
	return !who_calls();
}
