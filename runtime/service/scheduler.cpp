#include "runtime/service/scheduler.hpp"

#include <algorithm>

namespace davit::service {
namespace {

// A request cannot end a wait for the device, so that wait is short.
constexpr uint64_t poll_ns = 200'000;

} // namespace

Scheduler::Scheduler(Device &device, std::list<Client> &clients, const Limits &limits)
    : device_(device), clients_(clients), limits_(limits), loads_(device.offers().size()) {
  device.listen(*this);
}

bool Scheduler::has_news() const {
  for (const Client &client : clients_)
    for (const Queue &queue : client.queues)
      if (queue.has_news())
        return true;
  return false;
}

bool Scheduler::take() {
  bool took = false;
  for (Client &client : clients_) {
    for (Queue &queue : client.queues) {
      while (client.spare.front() && queue.has_news()) {
        took = true;
        if (const char *problem = queue.take(*client.spare.front())) {
          eject(queue, fmt::format("a packet {}", problem));
          break;
        }
        Job &job = client.spare.pop();
        job.arrived_ns = looked_ns_;
        if (!client.waiting.front())
          client.served = std::max(client.served, front_);
        client.waiting.push(job);
        ++waiting_;
      }
    }
    // At its limit of jobs, a client's queues take turns.
    if (!client.spare.front() && client.queues.size() > 1)
      client.queues.splice(client.queues.end(), client.queues, client.queues.begin());
  }
  return took;
}

Client *Scheduler::next_client() {
  Client *best = nullptr;
  for (Client &client : clients_) {
    const Job *job = client.waiting.front();
    if (!job || (best && best->served <= client.served))
      continue;
    if (const Load &load = loads_[job->task.device]; !load.is_full && load.jobs < limits_.window)
      best = &client;
  }
  return best;
}

bool Scheduler::start() {
  bool started = false;
  while (Client *client = waiting_ != 0 ? next_client() : nullptr) {
    Job &job = client->waiting.pop();
    Load &load = loads_[job.task.device];
    job.started_ns = now_ns_;
    davit_message why;
    why.text[0] = '\0';
    const davit_status status = device_.submit(client->tenant, job.task, why);
    if (status == DAVIT_ERROR_FULL && running_ != 0) {
      client->waiting.push_front(job);
      load.is_full = true;
      continue;
    }
    // The true cost is known only at the end, and until then the client must not seem idle.
    front_ = std::max(front_, client->served);
    job.advance = client->last_cost;
    client->served += job.advance;
    --waiting_;
    ++running_;
    ++client->running;
    ++load.jobs;
    started = true;
    if (status != DAVIT_OK) {
      why.text[sizeof why.text - 1] = '\0';
      complete(job.task, {.size = sizeof(davit_outcome),
                          .status = status == DAVIT_ERROR_FULL ? DAVIT_ERROR_UNAVAILABLE : status,
                          .flags = DAVIT_OUTCOME_NOT_STARTED,
                          .message = why.text});
    }
  }
  if (started)
    device_.doorbell();
  return started;
}

// The reply goes out first, and the accounts follow while the client reads it.
void Scheduler::complete(const davit_task &task, const davit_outcome &outcome) {
  static_assert(offsetof(Job, task) == 0);
  Job &job = *reinterpret_cast<Job *>(const_cast<davit_task *>(&task));
  job.queue->reply(job, outcome);
  job.cycles = outcome.cycles;
  job.failed = outcome.status != DAVIT_OK;
  ++loads_[task.device].ended;
  ended_.push(job);
}

// Hardware does not say what a job took. Each is charged from when the device was done with the one
// before it, and those that end together share that time.
void Scheduler::settle() {
  while (ended_.front()) {
    Job &job = ended_.pop();
    Client &client = job.queue->client;
    Load &load = loads_[job.task.device];
    const uint64_t device_ns =
        (now_ns_ - std::max(job.started_ns, load.free_since_ns)) / load.ended;
    const uint64_t wait_ns = job.started_ns - job.arrived_ns;
    client.usage.add({1, job.failed, device_ns, job.cycles, wait_ns, wait_ns});
    client.last_cost = std::max<uint64_t>(job.cycles != 0 ? job.cycles : device_ns, 1);
    client.served += client.last_cost - job.advance;
    job.queue->release(job);
    client.spare.push_front(job);
    --client.running;
    --running_;
    --load.jobs;
  }
  for (Load &load : loads_) {
    if (std::exchange(load.ended, 0) != 0)
      load.free_since_ns = now_ns_;
    load.is_full = false;
  }
}

bool Scheduler::step() {
  const bool took = take();
  const bool started = start();
  if (!took && running_ == 0)
    return false;
  if (running_ > ended_.size())
    device_.poll(took || started ? 0 : poll_ns);
  tick();
  if (ended_.front())
    settle();
  return true;
}

void Scheduler::drop_waiting(Queue &queue) {
  Client &client = queue.client;
  for (uint32_t count = client.waiting.size(); count != 0; --count) {
    Job &job = client.waiting.pop();
    if (job.queue != &queue) {
      client.waiting.push(job);
      continue;
    }
    queue.release(job);
    client.spare.push(job);
    --waiting_;
  }
}

void Scheduler::close(Queue &queue, Goodbye goodbye) {
  if (!goodbye.orderly)
    drop_waiting(queue);
  else if (queue.goodbye)
    return;
  closing_ += !queue.goodbye;
  queue.goodbye = std::move(goodbye);
}

void Scheduler::eject(Queue &queue, const std::string &why) {
  if (queue.goodbye && !queue.goodbye->orderly)
    return;
  core::warn(fmt::format("cut off {}: {}", queue.client.title(), why));
  ++ejections_;
  close(queue, {.why = "the service cut this client off: " + why});
}

} // namespace davit::service
