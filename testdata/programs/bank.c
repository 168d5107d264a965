// A small TCP server with a planted fault. Four workers answer requests under one lock. On SIGUSR1,
// another thread takes a snapshot of the accounts, and holds that lock while it does.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static pthread_mutex_t accounts_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned long accounts[256];

KEPT static unsigned long check_signature(unsigned long key) {
  for (int round = 0; round < 400000; round++) key = (key ^ key >> 29) * 0x9e3779b97f4a7c15;
  return key;
}

KEPT static void transfer(unsigned char account, unsigned long amount) {
  pthread_mutex_lock(&accounts_lock);
  accounts[account] += amount;
  pthread_mutex_unlock(&accounts_lock);
}

KEPT static void handle_request(int client, unsigned char request) {
  transfer(request, check_signature(request + 1));
  write(client, &request, 1);
}

static void *serve(void *listener) {
  pthread_setname_np(pthread_self(), "worker");
  int client = accept(*(int *)listener, NULL, NULL);
  for (unsigned char request; read(client, &request, 1) == 1;) handle_request(client, request);
  return NULL;
}

// Stands for a slow network.
KEPT static void upload(void) { usleep(400000); }

KEPT static void save_snapshot(void) {
  pthread_mutex_lock(&accounts_lock);
  upload();
  pthread_mutex_unlock(&accounts_lock);
}

static void *back_up(void *signals) {
  pthread_setname_np(pthread_self(), "backup");
  for (int signal; sigwait(signals, &signal) == 0;) save_snapshot();
  return NULL;
}

int main(void) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &signals, NULL);

  int listener = socket(AF_INET, SOCK_STREAM, 0);
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  if (bind(listener, (void *)&address, length) || listen(listener, 4)) return 1;
  getsockname(listener, (void *)&address, &length);
  printf("%d\n", ntohs(address.sin_port));
  fflush(stdout);

  pthread_t backup, workers[4];
  pthread_create(&backup, NULL, back_up, &signals);
  for (int i = 0; i < 4; i++) pthread_create(&workers[i], NULL, serve, &listener);
  for (int i = 0; i < 4; i++) pthread_join(workers[i], NULL);
}
