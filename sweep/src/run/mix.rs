//! Counting a run's instructions by the class that the description gives each.

use std::collections::BTreeMap;

use isakit_simulator::log::Log;
use isakit_spec::Machine;

#[derive(Default)]
pub struct Mix<'m> {
    routes: Vec<Route<'m>>,
}

struct Route<'m> {
    trips: u64,
    /// For each step its class, the instructions that it is on every trip, and those that were charged apart.
    steps: Vec<(&'m str, u64, u64)>,
}

impl<'m> Mix<'m> {
    pub fn read(&mut self, machine: &'m Machine, log: &Log) {
        for route in &log.routes {
            let class = |form| machine.forms[form].class.names.last().map_or("none", String::as_str);
            let steps = route.steps.iter().map(|step| (class(step.form), step.counts.instructions, 0));
            self.routes.push(Route { trips: 0, steps: steps.collect() });
        }
        for (trip, surcharges) in log.trips() {
            let route = &mut self.routes[trip.route as usize];
            route.trips += 1;
            surcharges.iter().for_each(|it| route.steps[it.step].2 += it.counts.instructions);
        }
    }

    pub fn finish(self) -> BTreeMap<String, u64> {
        let mut counts = BTreeMap::<&str, u64>::new();
        for Route { trips, steps } in self.routes {
            steps
                .into_iter()
                .for_each(|(class, each, apart)| *counts.entry(class).or_default() += each * trips + apart);
        }
        counts.into_iter().filter(|&(_, count)| count > 0).map(|(class, count)| (class.to_owned(), count)).collect()
    }
}
