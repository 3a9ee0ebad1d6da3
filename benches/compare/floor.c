/* The cheapest possible core.fsmonitor program: it tells git to check every file. */
#include <unistd.h>

int main(void)
{
	static const char reply[] = "floor\0/";

	return write(STDOUT_FILENO, reply, sizeof reply) != sizeof reply;
}
