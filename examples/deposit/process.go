package main

import (
	"context"
	"errors"

	"github.com/potok/potok"
)

// The documents that an instance collects.
type (
	Application struct{ Customer string }
	Payment     struct{ Cents int64 }
	Signature   struct{ Approved bool }
	Account     struct{ Number string }
)

// Bank opens an account. Asked twice with the same request, it opens one.
type Bank func(ctx context.Context, request int64, customer string) (Account, error)

// deposit opens an account once it is paid for, or a signatory has approved it.
func deposit(bank Bank) *potok.Process {
	p := potok.NewProcess("deposit", "Create Deposit Account")
	p.UserTask("Init", "clerk").To("Payment")
	p.ServiceTask("Payment", checkPayment).To("Process", "Signatory")
	p.UserTask("Signatory", "signatory").To("Process", "Final")
	p.ServiceTask("Process", bank.createAccount).To("Final")
	p.End("Final")
	p.OnMessage("PaymentReceived", "Payment").From("Payment", "Signatory")
	return p
}

func checkPayment(_ context.Context, job potok.Job[potok.Vars]) (potok.Result, error) {
	_, err := potok.Newest[Payment](job.Documents)
	if errors.Is(err, potok.ErrNotFound) {
		return potok.Next("Signatory"), nil
	}
	return potok.Next("Process"), err
}

func (bank Bank) createAccount(ctx context.Context, job potok.Job[potok.Vars]) (potok.Result, error) {
	application, err := potok.Newest[Application](job.Documents)
	if err != nil {
		return potok.Result{}, potok.Permanent(err)
	}
	// The job's key is the same after a crash, so the customer gets one account.
	account, err := bank(ctx, job.Key, application.Customer)
	return potok.Next("Final", account), err
}
