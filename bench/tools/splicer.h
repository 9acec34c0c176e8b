/*
 * The forwarder for large bodies, where not copying matters more than saving system calls. A ring
 * would hand each splice to a kernel thread, so this calls splice(2) itself when epoll says so.
 */
#pragma once

_Noreturn void splicer_run(unsigned port, unsigned backend_port);
