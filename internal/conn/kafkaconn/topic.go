package kafkaconn

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// EnsureWritable checks that the client may write to a topic, which it makes with
// the cluster's defaults if there is none.
func EnsureWritable(ctx context.Context, client *kgo.Client, topic string) error {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	request.IncludeTopicAuthorizedOperations = true
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	for _, t := range response.Topics {
		err := kerr.ErrorForCode(t.ErrorCode)
		switch {
		case errors.Is(err, kerr.UnknownTopicOrPartition):
			return create(ctx, client, topic)
		case err != nil && !kerr.IsRetriable(err):
			return fmt.Errorf("topic %s: %w", topic, err)
		case t.AuthorizedOperations > 0 && t.AuthorizedOperations&(1<<kmsg.ACLOperationWrite) == 0:
			return fmt.Errorf("writing to topic %s: %w", topic, kerr.TopicAuthorizationFailed)
		}
	}
	return nil
}

func create(ctx context.Context, client *kgo.Client, topic string) error {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: -1, ReplicationFactor: -1}}
	response, err := request.RequestWith(ctx, client)
	if err == nil && len(response.Topics) > 0 {
		err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	}
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return fmt.Errorf("making topic %s: %w", topic, err)
	}
	return nil
}

// MaxBatch returns how many bytes a batch for the topic may have: its
// max.message.bytes, or Kafka's default if the client may not ask.
func MaxBatch(ctx context.Context, client *kgo.Client, topic string) int32 {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{"max.message.bytes"},
	}}
	if response, err := request.RequestWith(ctx, client); err == nil && len(response.Resources) == 1 {
		for _, config := range response.Resources[0].Configs {
			if config.Name != "max.message.bytes" || config.Value == nil {
				continue
			}
			if size, err := strconv.ParseInt(*config.Value, 10, 32); err == nil {
				// The client's own bounds; a request holds 100 MiB at most.
				return int32(min(max(size, 512), 96<<20))
			}
		}
	}
	return 1<<20 + 12
}

// Passing reports whether an error may go away by itself. Only a broker's word,
// such as a wrong password, is taken as final.
func Passing(err error) bool {
	e, ok := errors.AsType[*kerr.Error](err)
	return !ok || e.Retriable || errors.Is(e, kerr.OutOfOrderSequenceNumber) || errors.Is(e, kerr.UnknownProducerID) ||
		errors.Is(e, kerr.InvalidProducerEpoch) || errors.Is(e, kerr.InvalidReplicationFactor)
}
