#include "broker/broker.h"
#include "store/process/process.h"

int main(int argc, char **argv)
{
    err_t err;
    process_t process;
    if (process_start(&process, argc, argv, &err) != 0)
        return process_end(&process, &err);
    broker_t *broker = broker_open(process.arena, &process.home, &err);
    if (!broker)
        return process_end(&process, &err);

    int result = 0;
    while (!process.terminated && (result = process_check_home(&process, &err)) == 0) {
        broker_serve(broker, process.signals);
        process_read_signals(&process, process.signals, 0);
    }
    broker_close(&broker);
    return process_end(&process, result == 0 ? NULL : &err);
}
