//! Turning the simulator's log into a profile. What a route always costs is multiplied out only at the end.

use std::ops::Range;

use isakit_debugger::Target;
use isakit_simulator::log::{Log, Route, Surcharge, Trip};
use isakit_simulator::timing::BranchKind;
use isakit_simulator::{Counts, Outcome};

use crate::calls::{Calls, Departure, Move};
use crate::sites::{ChainId, SiteId, Sites};
use crate::stacks::{Callers, Stacks};
use crate::{Profile, Scope};

pub struct Recorder<'a> {
    target: &'a Target,
    wanted: Scope,
    /// The whole run is measured until the region is first entered, as it may never be.
    scope: Scope,
    sites: Sites<'a>,
    routes: Vec<KnownRoute>,
    calls: Calls,
    stacks: Stacks,
    /// The last instruction, and how control left it.
    last: Option<SiteId>,
    departure: Departure,
}

struct KnownRoute {
    steps: Vec<(SiteId, Counts)>,
    legs: Box<[Leg]>,
    trips: u64,
    next: u64,
    branch: Option<BranchKind>,
    is_computed: bool,
    /// The instruction whose delay slot ends it.
    origin: Option<SiteId>,
}

/// Steps of a route that are all of one function, inlined or not.
struct Leg {
    steps: Range<usize>,
    first: SiteId,
    last: SiteId,
    body: Option<u64>,
    chain: ChainId,
    counts: Counts,
    cycles: u64,
    /// The callers that it last ran under, and its account there.
    recent: Option<(Callers, usize)>,
}

impl<'a> Recorder<'a> {
    pub fn new(target: &'a Target, wanted: Scope) -> Recorder<'a> {
        Recorder {
            target,
            wanted,
            scope: Scope::WholeRun,
            sites: Sites::new(target),
            routes: Vec::new(),
            calls: Calls::default(),
            stacks: Stacks::default(),
            last: None,
            departure: Departure::Plain,
        }
    }

    pub fn read(&mut self, log: &Log) {
        self.routes.extend(log.routes.iter().map(|route| KnownRoute::new(route, &mut self.sites)));
        for (trip, surcharges) in log.trips() {
            if trip.is_in_region && self.scope != self.wanted {
                self.narrow_to_region();
            }
            self.travel(trip, surcharges);
        }
    }

    pub fn finish(self, outcome: Outcome) -> Profile<'a> {
        let Recorder { target, scope, mut sites, routes, calls, stacks, .. } = self;
        for route in routes {
            route.steps.into_iter().for_each(|(site, counts)| sites.all[site].counts += counts.times(route.trips));
        }
        Profile {
            target,
            outcome,
            scope,
            total: calls.clock,
            edges: calls.finish(),
            stacks: stacks.finish(&sites),
            sites,
        }
    }

    fn travel(&mut self, trip: &Trip, surcharges: &[Surcharge]) {
        let Recorder { sites, calls, stacks, .. } = self;
        let route = &mut self.routes[trip.route as usize];
        let is_measured = trip.is_in_region || self.scope == Scope::WholeRun;
        route.trips += u64::from(is_measured);
        for leg in &mut route.legs {
            let departure = std::mem::replace(&mut self.departure, Departure::Plain);
            let from = self.last.replace(leg.last);
            if !matches!(departure, Departure::Plain) || !calls.is_in(leg.body) {
                calls.follow(departure, Move { from, to: leg.first, is_measured, sites, stacks });
            }
            if !is_measured {
                continue;
            }
            let mut cycles = leg.cycles;
            calls.clock += leg.counts;
            for Surcharge { step, counts } in surcharges.iter().filter(|it| leg.steps.contains(&it.step)) {
                sites.all[route.steps[*step].0].counts += *counts;
                calls.clock += *counts;
                cycles = cycles.wrapping_add(counts.cycles());
            }
            let callers = calls.callers();
            let recent = leg.recent.filter(|recent| recent.0 == callers);
            let (_, account) =
                *leg.recent.insert(recent.unwrap_or_else(|| (callers, stacks.account(callers, leg.chain))));
            stacks.charge(account, cycles);
        }
        let depth = trip.stack_depth;
        self.last = route.origin.filter(|_| trip.jumped_to.is_some()).or(self.last);
        self.departure = match route.branch.filter(|_| trip.jumped_to.is_some()) {
            Some(BranchKind::Call) => Departure::Call { returns_to: route.next, depth },
            Some(kind) if route.is_computed => Departure::Computed { is_return: kind == BranchKind::Return, depth },
            _ => Departure::Plain,
        };
    }

    fn narrow_to_region(&mut self) {
        self.scope = Scope::Region;
        self.routes.iter_mut().for_each(|route| route.trips = 0);
        self.sites.all.iter_mut().for_each(|site| site.counts = Counts::default());
        self.calls.forget_counts();
        self.stacks.forget_cycles();
    }
}

impl KnownRoute {
    fn new(route: &Route, sites: &mut Sites) -> KnownRoute {
        let steps = Vec::from_iter(route.steps.iter().map(|step| (sites.add(step), step.counts)));
        let owner = |&(site, _): &(SiteId, Counts)| (sites.all[site].body, sites.all[site].chain);
        let mut end = 0;
        let legs = steps.chunk_by(|step, next| owner(step) == owner(next)).map(|run| {
            let ((body, chain), counts) =
                (owner(&run[0]), run.iter().fold(Counts::default(), |sum, step| sum + step.1));
            end += run.len();
            let (steps, first, last) = (end - run.len()..end, run[0].0, run[run.len() - 1].0);
            Leg { steps, first, last, body, chain, counts, cycles: counts.cycles(), recent: None }
        });
        let &Route { next, branch, is_computed, .. } = route;
        let (legs, origin) = (legs.collect(), route.origin.as_ref().map(|step| sites.add(step)));
        KnownRoute { legs, steps, trips: 0, next, branch, is_computed, origin }
    }
}
