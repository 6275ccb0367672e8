/* Preloaded into adbd, which gives a shell to anyone and would listen on every interface and on vsock. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int socket_inaddr_any_server(int port, int type);

__attribute__((constructor)) static void spare_the_children(void) {
    unsetenv("LD_PRELOAD");
    unsetenv("LD_LIBRARY_PATH");
}

int socket(int domain, int type, int protocol) {
    if (domain != AF_VSOCK) return (int)syscall(SYS_socket, domain, type, protocol);
    errno = EAFNOSUPPORT;
    return -1;
}

int socket_inaddr_any_server(int port, int type) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    int listener = socket(AF_INET, type, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 8) == 0) return listener;
    close(listener);
    return -1;
}
