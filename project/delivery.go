package project

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/winnow-project/winnow/profiling/delivery"
	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/schema/config"
)

func init() { checks = append(checks, (*App).checkDeliveries) }

// DeliverOptions say what to deliver.
type DeliverOptions struct {
	// Names lists deliveries. None means all.
	Names []string
	// AfterRun leaves out the manual deliveries, and all of them if the run is not the latest.
	AfterRun bool
	// AllowChange delivers flagged audiences too.
	AllowChange bool
	DryRun      bool
}

// Deliver sends a run's audiences to their destinations. One delivery's failure does not stop the
// others: each has a receipt, and the error joins those of the refused and the failed ones.
func (a *App) Deliver(ctx context.Context, run *AudienceRun, options DeliverOptions) ([]delivery.Receipt, error) {
	names, err := a.chooseDeliveries(ctx, run, options)
	if err != nil || len(names) == 0 {
		return []delivery.Receipt{}, err
	}
	release, err := run.store.Lease(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	task := a.Report.Start("Delivering", int64(len(names)), "deliveries")
	defer task.Done()
	receipts, problems := make([]delivery.Receipt, len(names)), []error{}
	for i, name := range names {
		if receipts[i], err = a.deliver(ctx, run, name, options); err != nil {
			receipts[i].Error = a.Project.Locate(err).Error()
			problems = append(problems, fmt.Errorf("delivery %s: %w", name, err))
		}
		task.Add(1)
	}
	return receipts, errors.Join(problems...)
}

func (a *App) deliveryNames() []string { return slices.Sorted(maps.Keys(a.Project.Deliveries)) }

func (a *App) chooseDeliveries(ctx context.Context, run *AudienceRun, options DeliverOptions) ([]string, error) {
	names := slices.Clone(options.Names)
	for _, name := range names {
		if _, err := config.Lookup("delivery", a.Project.Deliveries, name); err != nil {
			return nil, err
		}
	}
	if len(names) == 0 {
		names = a.deliveryNames()
	}
	names = slices.DeleteFunc(names, func(name string) bool { return options.AfterRun && a.Project.Deliveries[name].Manual })
	if !options.AfterRun || len(names) == 0 {
		return names, nil
	}
	history, err := run.store.History(ctx)
	if err != nil {
		return nil, err
	}
	latest, err := history.Find("")
	if err == nil && latest.ID != run.ID {
		a.Report.Notice("Nothing is delivered, as this run is not the latest: that is for %s.", latest.Order)
		return nil, nil
	}
	return names, err
}

func (a *App) deliver(ctx context.Context, run *AudienceRun, name string, options DeliverOptions) (delivery.Receipt, error) {
	failed := delivery.Receipt{Name: name, Status: delivery.Failed, Run: run.ID, Day: run.Day}
	d, err := delivery.New(a.Project, name)
	if err != nil {
		return failed, err
	}
	selection, err := a.Select(ctx, run, d.Audience)
	if err != nil {
		return failed, err
	}
	nodes, err := a.withColumns(ctx, selection, d.With)
	if err != nil {
		return failed, err
	}
	request := delivery.Request{Store: run.store, Run: run.Run, Flags: selection.Flags, AllowChange: options.AllowChange, DryRun: options.DryRun}
	request.Check = func(ctx context.Context) error { return a.Definitions().CheckRows(ctx, run.Run, nodes...) }
	if request.Members, err = selection.Members(ctx); err != nil {
		return failed, err
	}
	return d.Deliver(ctx, request)
}

// DeliveryStatus describes a delivery and what its destination last received.
type DeliveryStatus struct {
	Name     string            `json:"name"`
	Audience string            `json:"audience"`
	Send     string            `json:"send"`
	To       string            `json:"to"`
	Last     *delivery.Receipt `json:"last,omitempty"`
	// Pending is set if a later delivery has begun and not finished.
	Pending bool `json:"pending"`
	// Error says why Last and Pending are unknown.
	Error string `json:"error,omitempty"`
}

// Deliveries lists the project's deliveries.
func (a *App) Deliveries(ctx context.Context) ([]DeliveryStatus, error) {
	store, err := a.RunStore(ctx)
	if err != nil {
		return nil, err
	}
	all := []DeliveryStatus{}
	for _, name := range a.deliveryNames() {
		d, err := delivery.New(a.Project, name)
		if err != nil {
			return nil, a.Project.Locate(err)
		}
		state, err := d.State(ctx, store)
		status := DeliveryStatus{Name: name, Audience: d.Audience, Send: d.Send, To: d.To(), Last: state.Last, Pending: state.Pending != nil}
		if err != nil {
			status.Error = err.Error()
		}
		all = append(all, status)
	}
	return all, nil
}

func (a *App) checkDeliveries(context.Context) error {
	var problems []error
	for _, name := range a.deliveryNames() {
		d, err := delivery.New(a.Project, name)
		if err == nil {
			if err = a.checkDelivered(d); err != nil {
				err = config.Key("deliveries", name).Errorf("%w", err)
			}
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

func (a *App) checkDelivered(d *delivery.Delivery) error {
	for _, tag := range d.With {
		if _, err := config.Lookup("tag", a.Project.Tags, tag); err != nil {
			return err
		}
	}
	node, err := expr.Parse(d.Audience)
	if err == nil {
		_, err = a.Definitions().EntityOf(node)
	}
	return err
}
